"use strict";
// Starts `ascendlint lsp` and shows its report. All that knows of Ascend C is in the server.

const path = require("node:path");
const vscode = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");
const { locate } = require("./locate");

const { commands, l10n, window, workspace } = vscode;
const DOCUMENTS = ["cpp", "c"].map((language) => ({ scheme: "file", language }));
// What a check can read besides the open documents: sources, build files and configuration.
const WATCHED = "**/{CMakeLists.txt,*.cmake,*.toml,*.json,*.ini,*.csv,*.h,*.hpp,*.hh,*.hxx,*.inc,*.inl,*.tpp,*.cpp,*.cc,*.cxx,*.cce,*.asc}";

// Resolves to the running client, or to undefined. Restarts queue up on it.
let running = Promise.resolve();

function activate(context) {
  const outputChannel = window.createOutputChannel("ascendlint");
  const fileEvents = workspace.createFileSystemWatcher(WATCHED);
  const options = { documentSelector: DOCUMENTS, outputChannel, synchronize: { fileEvents } };
  const restart = () => (running = running.then(stop).then(() => start(options, context.extensionPath)));
  context.subscriptions.push(
    outputChannel,
    fileEvents,
    commands.registerCommand("ascendlint.restart", restart),
    commands.registerCommand("ascendlint.openReport", () => openReport(restart)),
    workspace.onDidGrantWorkspaceTrust(restart),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("ascendlint") && restart()),
  );
  restart();
}

async function start(options, ownFolder) {
  const settings = workspace.getConfiguration("ascendlint");
  const setting = String(settings.get("path") ?? "").trim();
  const folders = workspace.isTrusted ? workspace.workspaceFolders ?? [] : [];
  const trustedFolders = folders.map((folder) => folder.uri.fsPath);
  const command = locate({ setting, searchPath: process.env.PATH ?? "", trustedFolders });
  if (!command) {
    explainAbsence(setting);
    return undefined;
  }
  const args = ["lsp"].concat(settings.get("args") ?? []);
  const server = { command, args, options: { cwd: trustedFolders[0] ?? ownFolder } };
  const client = new LanguageClient("ascendlint", "ascendlint", server, options);
  options.outputChannel.appendLine([command, ...args].join(" "));
  // The client shows its own message if the server does not start.
  return client.start().then(() => client, () => undefined);
}

async function stop(client) {
  await client?.dispose().catch(() => {}); // It rejects if the server has already died.
}

async function explainAbsence(setting) {
  const message = setting
    ? l10n.t("The setting ascendlint.path is {0}, which is not a program. No file is checked.", setting)
    : workspace.isTrusted
      ? l10n.t("ascendlint was not found on PATH or in the workspace's .venv, so no file is checked. Install it, or set ascendlint.path.")
      : l10n.t("ascendlint was not found on PATH, so no file is checked. Install it, set ascendlint.path, or trust the workspace to use its .venv.");
  if (await window.showErrorMessage(message, l10n.t("Open Settings"))) {
    await commands.executeCommand("workbench.action.openSettings", "ascendlint.path");
  }
}

async function openReport(restart) {
  const document = window.activeTextEditor?.document;
  const client = document && ((await running) ?? (await restart()));
  if (!client) return;
  const name = path.basename(document.fileName);
  const progress = {
    location: vscode.ProgressLocation.Notification,
    title: l10n.t("Drawing the report on {0}", name),
    cancellable: true,
  };
  await window.withProgress(progress, async (_, token) => {
    const params = { uri: client.code2ProtocolConverter.asUri(document.uri) };
    const answer = await client.sendRequest("ascendlint/report", params, token).catch((error) => {
      if (!token.isCancellationRequested) throw error;
    });
    if (token.isCancellationRequested) return;
    if (answer.error) {
      window.showErrorMessage(`ascendlint: ${answer.error}`);
      return;
    }
    const panel = window.createWebviewPanel("ascendlint.report", l10n.t("Report: {0}", name),
      vscode.ViewColumn.Beside, { enableScripts: true, retainContextWhenHidden: true, localResourceRoots: [] });
    panel.webview.html = answer.html;
  });
}

module.exports = { activate, deactivate: () => running.then(stop) };
