// The model learnt from digits in the middle of a small square, at about this height and pen width.
const SIDE = 20;
const DIGIT_HEIGHT = 13;
const PEN_WIDTH = 1.6;

const pad = document.querySelector("canvas");
const status = document.querySelector("[role=status]");
/** Each is a list of points. */
let strokes = [];

/** Hands bytes to one of the module's functions, and shows the text that it leaves in their place. */
function call(wasm, name, bytes) {
  const buffer = (length) => {
    // This may grow the memory, which replaces `memory.buffer`.
    const address = wasm.buffer(length);
    return new Uint8Array(wasm.memory.buffer, address, length);
  };
  buffer(bytes.length).set(bytes);
  status.textContent = new TextDecoder().decode(buffer(wasm[name]()));
}

function paint(context, lineWidth) {
  Object.assign(context, { lineWidth, lineCap: "round", lineJoin: "round" });
  context.beginPath();
  for (const points of strokes) {
    context.moveTo(...points[0]);
    points.forEach((point) => context.lineTo(...point));
  }
  context.stroke();
}

function repaint() {
  const context = pad.getContext("2d");
  context.clearRect(0, 0, pad.width, pad.height);
  paint(context, 16);
}

/** The drawing as the model expects it, wherever on the pad it is and however large. */
function pixels() {
  const [across, down] = [0, 1].map((axis) => {
    const places = strokes.flat().map((point) => point[axis]);
    const [low, high] = [Math.min(...places), Math.max(...places)];
    return { middle: (low + high) / 2, size: high - low };
  });
  const scale = DIGIT_HEIGHT / Math.max(across.size, down.size, 1);
  const context = new OffscreenCanvas(SIDE, SIDE).getContext("2d");
  context.translate(SIDE / 2, SIDE / 2);
  context.scale(scale, scale);
  context.translate(-across.middle, -down.middle);
  paint(context, PEN_WIDTH / scale);
  // The ink is in the alpha channel.
  return context.getImageData(0, 0, SIDE, SIDE).data.filter((_, index) => index % 4 === 3);
}

async function download(name) {
  const response = await fetch(name);
  if (!response.ok) throw new Error(`${name}: ${response.status} ${response.statusText}`);
  return new Uint8Array(await response.arrayBuffer());
}

async function start() {
  const [code, model] = await Promise.all([download("digits.wasm"), download("digits.pb")]);
  const wasm = (await WebAssembly.instantiate(code)).instance.exports;
  call(wasm, "load", model);

  pad.onpointerdown = (event) => {
    pad.setPointerCapture(event.pointerId);
    strokes.push([]);
    pad.onpointermove(event);
  };
  pad.onpointermove = (event) => {
    if (!pad.hasPointerCapture(event.pointerId)) return;
    strokes.at(-1).push([event.offsetX, event.offsetY]);
    repaint();
    call(wasm, "read_digit", pixels());
  };
  document.querySelector("button").onclick = () => {
    strokes = [];
    repaint();
    status.textContent = "Draw a digit.";
  };
}

start().catch((error) => (status.textContent = error));
