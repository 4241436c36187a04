// Loads timelines with the parser of Chrome's DevTools, and checks each category's calls, time and
// declared flops against a profile.
//
//   node devtools.mjs ENGINE_FOLDER PROFILE TIMELINE...
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {pathToFileURL} from 'node:url';

// The parser expects a browser.
globalThis.DOMRect ??= class {};

const [engine, profilePath, ...timelines] = process.argv.slice(2);
const read = path => JSON.parse(readFileSync(path, 'utf8'));
const {TraceModel} = await import(pathToFileURL(`${engine}/models/trace/trace.js`));
const model = TraceModel.Model.createWithAllHandlers();
await model.parse(timelines.flatMap(path => read(path).traceEvents));
const {data} = model.parsedTrace();

// DevTools works out the tree from the times alone.
const found = new Map();
function visit(node, path) {
  const {name, dur, args} = node.entry;
  const key = [...path, name];
  const sums = found.get(name) ?? {calls: 0, time: 0, flops: 0, paths: new Set()};
  found.set(name, sums);
  sums.calls += 1;
  sums.time += dur * 1000;
  sums.flops += args?.DECLARED_FLOPS ?? 0;
  sums.paths.add(key.join(' > '));
  node.children.forEach(child => visit(child, key));
}
for (const {threads} of data.Renderer.processes.values()) {
  threads.forEach(thread => thread.tree?.roots.forEach(root => visit(root, [])));
}
assert.equal(data.Renderer.processes.size, timelines.length);

const profile = read(profilePath);
const paths = (nodes, path) =>
  nodes.flatMap(({name, children}) => [path + name, ...paths(children ?? [], `${path}${name} > `)]);
assert.deepEqual([...found.values()].flatMap(sums => [...sums.paths]).sort(), paths(profile.tree, '').sort());

for (const {name, calls, metrics, overhead} of profile.categories) {
  const sums = found.get(name);
  assert.equal(sums.calls, calls, name);
  if (sums.flops) assert.equal(sums.flops, metrics.DECLARED_FLOPS.total, name);
  const ratio = sums.time / (metrics.WALL_TIME.total + (overhead ?? 0));
  // A scope with children also spans hwc's pauses between them, such as to write the timeline.
  const isLeaf = metrics.WALL_TIME.self === metrics.WALL_TIME.total;
  assert.ok(ratio > 0.99 && (ratio < 1.01 || !isLeaf), `${name}: ${ratio}`);
  console.log(`${name}: ${calls} calls, ${ratio.toFixed(4)} of the profile's time`);
}
