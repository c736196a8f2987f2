// The half of run_onnxruntime_web.py that runs under Node.js. It answers each line of JSON with another.
const fs = require("fs");
const path = require("path");
const readline = require("readline");

console.log = console.info = console.error; // standard output is for the answers
const ort = require("module").createRequire(path.join(process.argv[2], "package.json"))("onnxruntime-web");
ort.env.wasm.numThreads = 1;

const ARRAYS = {
  bool: Uint8Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
};
let session;

function readTensor(file, { type, dims }) {
  if (!(type in ARRAYS)) throw new Error(`the runner cannot pass ${type} tensors`);
  return new ort.Tensor(type, new ARRAYS[type](new Uint8Array(fs.readFileSync(file)).buffer), dims);
}

const actions = {
  release: () => ort.env.versions.web,

  async load({ folder, model, weights }) {
    await session?.release();
    session = undefined;
    const read = (name) => fs.readFileSync(path.join(folder, name));
    const externalData = weights.map((name) => ({ path: name, data: read(name) }));
    session = await ort.InferenceSession.create(read(model), { executionProviders: ["wasm"], externalData });
    return null;
  },

  async run({ folder, inputs, outputs }) {
    const feeds = inputs.map((input, index) => [input.name, readTensor(path.join(folder, `in${index}`), input)]);
    const results = await session.run(Object.fromEntries(feeds));
    return outputs.map((name, index) => {
      const { type, dims, data } = results[name];
      fs.writeFileSync(path.join(folder, `out${index}`), data);
      return { type, dims };
    });
  },
};

async function serve() {
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const request = JSON.parse(line);
    let answer;
    try {
      answer = { result: await actions[request.action](request) };
    } catch (error) {
      answer = { error: String(error), crashed: !(error instanceof Error) || error instanceof WebAssembly.RuntimeError };
    }
    process.stdout.write(JSON.stringify(answer) + "\n");
  }
  process.exit();
}

serve();
