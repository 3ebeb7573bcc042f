"use strict";
// Finds the `ascendlint` program. An untrusted workspace never supplies it.

const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const IS_WINDOWS = process.platform === "win32";
const ENVIRONMENTS = [".venv", "venv"].map((name) => path.join(name, IS_WINDOWS ? "Scripts" : "bin"));

/**
 * The program's absolute path, or undefined.
 *
 * A `setting` is a path, or a name to look for in place of `ascendlint`. Names are looked for in
 * `searchPath`, and then in the virtual environments of `trustedFolders`.
 */
function locate({ setting, searchPath, trustedFolders }) {
  const name = setting || "ascendlint";
  const places = name === path.basename(name)
    ? programFolders(searchPath, trustedFolders).map((folder) => path.join(folder, name))
    : expansions(name, trustedFolders);
  return places.flatMap((place) => (IS_WINDOWS ? [`${place}.exe`, place] : place)).find(isProgram);
}

function programFolders(searchPath, trustedFolders) {
  // A relative entry of PATH, such as `.`, could lead into an untrusted workspace.
  const onPath = searchPath.split(path.delimiter).filter((folder) => path.isAbsolute(folder));
  return [...onPath, ...trustedFolders.flatMap((root) => ENVIRONMENTS.map((bin) => path.join(root, bin)))];
}

function expansions(setting, trustedFolders) {
  const place = setting
    .replace(/^(~|\$\{userHome\})(?=[\\/])/, () => os.homedir())
    .replace(/^\$\{workspaceFolder\}/, ".");
  return path.isAbsolute(place) ? [place] : trustedFolders.map((root) => path.join(root, place));
}

function isProgram(place) {
  try {
    fs.accessSync(place, fs.constants.X_OK);
    return fs.statSync(place).isFile();
  } catch {
    return false;
  }
}

module.exports = { locate };
