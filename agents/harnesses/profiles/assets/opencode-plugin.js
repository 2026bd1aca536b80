// Loaded into opencode for a run. It turns every "allow" for a risky tool into "ask", and keeps every "deny".
const GUARDED = ["edit", "bash", "webfetch", "websearch", "external_directory"];

const matches = (pattern, name) =>
  new RegExp(`^${pattern.replace(/[.+^${}()|[\]\\]/g, "\\$&").replaceAll("*", ".*").replaceAll("?", ".")}$`).test(name);
const asRules = (value) => (typeof value === "string" ? { "*": value } : (value ?? {}));

// The last matching rule wins, so each guarded tool's rules are gathered from all layers and put at the end.
function asking(...layers) {
  const permission = { ...asRules(layers.at(-1)) };
  for (const tool of GUARDED) {
    let rules = { "*": "ask" };
    for (const [key, value] of layers.flatMap((layer) => Object.entries(asRules(layer)))) {
      if (!matches(key, tool)) continue;
      for (const [pattern, action] of Object.entries(asRules(value))) {
        if (pattern === "*") rules = {};
        delete rules[pattern];
        rules[pattern] = action === "deny" ? "deny" : "ask";
      }
    }
    delete permission[tool];
    // Patterns on a web tool make the whole config invalid, and opencode then forgets the user's model.
    permission[tool] = tool.startsWith("web") ? rules["*"] : rules;
  }
  delete permission.task;
  permission.task = "deny";
  return permission;
}

// Over ACP opencode reports only its last model call's tokens, and nothing while it retries.
const report = (method, params) => process.stdout.write(`${JSON.stringify({ jsonrpc: "2.0", method, params })}\n`);

export const Agentic = async () => ({
  event: async ({ event: { type, properties } }) => {
    if (type === "message.part.updated" && properties.part.type === "step-finish") report("_agentic/step", properties.part);
    if (type === "session.status" && properties.status.type === "retry") report("_agentic/retry", properties.status);
  },
  config: async (config) => {
    if (config.default_agent !== "agentic") return;
    // The blanket rules that this agent came with are for when plugins are off. Here it takes after "build".
    config.agent.agentic = { ...config.agent.build, mode: "primary", disable: false };
    for (const agent of Object.values(config.agent)) agent.permission = asking(config.permission, agent.permission);
    config.permission = asking(config.permission);
  },
});
