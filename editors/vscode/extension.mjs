import { commands, window, workspace } from "vscode";
import { LanguageClient } from "vscode-languageclient/node";

/** @type {LanguageClient | undefined} */
let client;
/** One restart follows another, so that two servers never run at once. */
let restarts = Promise.resolve();

/** @param {import("vscode").ExtensionContext} context */
export async function activate(context) {
  const outputChannel = window.createOutputChannel("kubeorder", { log: true });
  const restart = () => (restarts = restarts.then(deactivate).then(() => start(outputChannel)));
  context.subscriptions.push(
    outputChannel,
    commands.registerCommand("kubeorder.restart", restart),
    commands.registerCommand("kubeorder.render", showRendered),
    workspace.onDidChangeConfiguration((change) => change.affectsConfiguration("kubeorder.path") && restart()),
  );
  await restart();
}

/** The server offers an action for each set of the open file. With several, the editor asks which. */
function showRendered() {
  return commands.executeCommand("editor.action.codeAction", {
    kind: "source.kubeorder.showRendered",
    apply: "ifSingle",
  });
}

export async function deactivate() {
  const running = client;
  client = undefined;
  // A server that never started, or has died, cannot be stopped.
  await running?.dispose().catch(() => {});
}

/** @param {import("vscode").LogOutputChannel} outputChannel */
async function start(outputChannel) {
  const command = workspace.getConfiguration("kubeorder").get("path", "") || "kubeorder";
  const documentSelector = ["yaml", "json", "helm"].map((language) => ({ scheme: "file", language }));
  client = new LanguageClient("kubeorder", { command, args: ["lsp"] }, { documentSelector, outputChannel });
  try {
    await client.start();
  } catch (error) {
    void window.showErrorMessage(`Cannot run ${command}: install kubeorder, or set kubeorder.path. (${error})`);
  }
}
