// A terminal, in a document of its own. Each connection begins with the scrollback.
import { Terminal } from "../vendor/xterm-6.0.0/xterm.mjs";
import { FitAddon } from "../vendor/xterm-addon-fit-0.11.0/addon-fit.mjs";

const ENDED = 4000;
const INPUT_AT_ONCE = 16_000;
const element = document.getElementById("terminal");
const offline = document.getElementById("offline");
const terminal = new Terminal({
  fontFamily: 'ui-monospace, "SF Mono", "JetBrains Mono", Menlo, Consolas, monospace',
  fontSize: 13,
  scrollback: 5000,
  minimumContrastRatio: 4.5,
  macOptionIsMeta: true,
  theme: { background: "#111214", foreground: "#e7e8ea" },
});
const fitting = new FitAddon();
let socket;
// A program's old questions are in the scrollback too, and must not be answered again.
let isAttached = false;
let typedAhead = "";

const tell = (message) => socket.readyState === WebSocket.OPEN && socket.send(JSON.stringify(message));
const tellSize = () => isAttached && tell({ size: [terminal.cols, terminal.rows] });

function type(text) {
  const letters = [...text];
  for (let start = 0; start < letters.length; start += INPUT_AT_ONCE) {
    tell({ input: letters.slice(start, start + INPUT_AT_ONCE).join("") });
  }
}

function connect() {
  const own = (socket = new WebSocket(`${location.protocol.replace("http", "ws")}//${location.host}${element.dataset.socket}`));
  own.binaryType = "arraybuffer";
  own.onmessage = ({ data }) => {
    if (!isAttached) terminal.reset();
    terminal.write(new Uint8Array(data), () => {
      if (own.readyState !== WebSocket.OPEN) return;
      tell({});
      if (isAttached) return;
      isAttached = offline.hidden = true;
      tellSize();
      type(typedAhead);
      typedAhead = "";
    });
  };
  own.onclose = ({ code }) => {
    isAttached = false;
    offline.hidden = code === ENDED;
    if (code !== ENDED) setTimeout(connect, 500);
  };
}

terminal.loadAddon(fitting);
terminal.open(element);
terminal.onData((text) => {
  if (isAttached) type(text);
  else if (!text.startsWith("\x1b") && offline.hidden) typedAhead += text;
});
terminal.onResize(tellSize);
terminal.attachCustomKeyEventHandler((event) => {
  const isLeaving = event.key === "Escape" && event.shiftKey;
  const isCopying = event.ctrlKey && event.key.toLowerCase() === "c" && terminal.hasSelection();
  if (isLeaving) parent.document.querySelector("main")?.focus();
  if (isCopying && event.type === "keydown") {
    event.preventDefault();
    document.execCommand("copy");
    terminal.clearSelection();
  }
  return !isLeaving && !isCopying;
});
new ResizeObserver(() => fitting.fit()).observe(element);
fitting.fit();
terminal.focus();
window.addEventListener("focus", () => terminal.focus());
connect();
