// Loaded into pi for a run. By itself pi never asks, and reports neither errors nor usage over ACP.
export default (pi) => {
  pi.on("tool_call", async ({ toolCallId, toolName, input }, context) => {
    const request = JSON.stringify({ toolCallId, tool: toolName, input });
    if (!(await context.ui.confirm("agentic:permission", request))) return { block: true, reason: "The user refused." };
  });
  pi.on("message_end", ({ message: { role, stopReason, errorMessage, usage } }, context) => {
    if (role === "assistant") context.ui.notify(`agentic:message ${JSON.stringify({ stopReason, errorMessage, usage })}`, "info");
  });
};
