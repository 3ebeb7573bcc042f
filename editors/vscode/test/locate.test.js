"use strict";

const assert = require("node:assert/strict");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { after, test } = require("node:test");
const { locate } = require("../src/locate");

const root = fs.mkdtempSync(path.join(os.tmpdir(), "locate 算子 "));
after(() => fs.rmSync(root, { recursive: true }));

function program(name, mode = 0o755) {
  const place = path.join(root, name);
  fs.mkdirSync(path.dirname(place), { recursive: true });
  fs.writeFileSync(place, "", { mode });
  return place;
}

const [onPath, inEnvironment, chosen] = ["bin/ascendlint", "project/.venv/bin/ascendlint", "project/tools/lint"].map(
  (name) => program(name),
);
const everywhere = { setting: "", searchPath: path.dirname(onPath), trustedFolders: [path.join(root, "project")] };

test("the setting comes first, then PATH, then the virtual environment", () => {
  assert.equal(locate({ ...everywhere, setting: chosen }), chosen);
  assert.equal(locate(everywhere), onPath);
  assert.equal(locate({ ...everywhere, searchPath: "" }), inEnvironment);
});

test("a relative setting starts from a trusted folder", () => {
  for (const setting of ["tools/lint", "${workspaceFolder}/tools/lint"]) {
    assert.equal(locate({ ...everywhere, setting }), chosen);
    assert.equal(locate({ ...everywhere, setting, trustedFolders: [] }), undefined);
  }
});

test("a setting that names no program is not replaced by another", () => {
  for (const setting of [program("text", 0o644), root, "absent"]) {
    assert.equal(locate({ ...everywhere, setting }), undefined);
  }
});

test("a relative entry of PATH is passed over", () => {
  const searchPath = path.relative(process.cwd(), path.dirname(inEnvironment));
  assert.equal(locate({ setting: "", searchPath, trustedFolders: [] }), undefined);
});
