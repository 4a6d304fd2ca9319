// Starts the packaged extension in code-server under headless Chromium, types a mistake, applies the fix, and shows
// the set as rendered. docs/testing.md says what it needs. Screenshots go to the folder that is its argument.

import assert from "node:assert";
import { execFileSync, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import process from "node:process";
import { setTimeout } from "node:timers/promises";

import { chromium } from "playwright-core";

const scratch = mkdtempSync(join(tmpdir(), "kubeorder-"));
const manifest = join(scratch, "shop/settings.yaml");
const files = {
  "shop/kustomization.yaml": "resources: [settings.yaml]\n",
  "shop/settings.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  currency: EUR\n",
  "data/User/settings.json": JSON.stringify({
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "files.autoSave": "off",
    "editor.quickSuggestions": { other: false, strings: false },
  }),
};
for (const [name, text] of Object.entries(files)) {
  mkdirSync(dirname(join(scratch, name)), { recursive: true });
  writeFileSync(join(scratch, name), text);
}

const places = { "--config": "config.yaml", "--user-data-dir": "data", "--extensions-dir": "extensions" };
const own = Object.entries(places).flatMap(([flag, name]) => [flag, join(scratch, name)]);
execFileSync("code-server", [...own, "--install-extension", "kubeorder.vsix"]);
const quiet = ["--disable-telemetry", "--disable-update-check", "--disable-workspace-trust"];
const server = spawn("code-server", [...own, ...quiet, "--auth=none", "--bind-addr=127.0.0.1:0"], {
  detached: true,
  // Without this, the editor takes its PATH from a login shell, and not from here.
  env: { ...process.env, VSCODE_CLI: "1" },
});
const address = new Promise((resolve, reject) => {
  server.on("exit", reject);
  server.stdout.on("data", (said) => /http:\/\/127\.0\.0\.1:\d+/.exec(said)?.forEach(resolve));
});
const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
const page = await browser.newPage({ viewport: { width: 1100, height: 600 } });
page.setDefaultTimeout(60_000);
const screenshot = (name) => page.screenshot({ path: join(process.argv[2] ?? scratch, `${name}.png`) });

try {
  await page.goto(`${await address}/?folder=${dirname(manifest)}`);
  await page.getByRole("treeitem", { name: "settings.yaml" }).dblclick();
  await page.locator(".view-line", { hasText: "currency" }).click();
  await page.keyboard.press("End");
  await page.keyboard.type("\ndiscounts: true");
  await page.locator(".squiggly-error").waitFor();
  await page.keyboard.press("F8");
  await page.getByText("must be a string").first().waitFor();
  await screenshot("finding");
  assert.equal(readFileSync(manifest, "utf8"), files["shop/settings.yaml"], "the finding comes before any save");

  await page.keyboard.press("Escape");
  const fix = page.locator(".action-widget").getByText("Edit settings.yaml");
  // The fix comes with the build, a moment after the finding.
  for (let tries = 0; !(await fix.isVisible()); tries++) {
    assert(tries < 30, "no fix is offered");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Control+.");
    await setTimeout(1000);
  }
  await screenshot("fix");
  await page.keyboard.press("Enter");
  await page.locator(".view-line", { hasText: '"true"' }).waitFor();
  await page.locator(".squiggly-error").waitFor({ state: "detached" });

  await page.keyboard.press("F1");
  await page.keyboard.type("kubeorder: Show Rendered");
  await page.locator(".quick-input-list").getByText("Show Rendered").first().click();
  await page.getByRole("tab", { name: "rendered-1.yaml" }).waitFor();
  await page.locator(".view-line", { hasText: /#\sFile:/ }).waitFor();
} finally {
  await screenshot("end");
  await browser.close();
  process.kill(-server.pid);
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}
