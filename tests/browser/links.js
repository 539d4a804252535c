// Signing in keeps the view that was asked for, and no link or paste locks a user out.

import assert from "node:assert/strict";
import { TOKEN, pageTest, press, sees } from "./rig.js";

async function signOut(page) {
  await press(page, "Sign out");
  await sees(page, "h1", "Sign in to rota");
}

pageTest(
  "a shared view outlasts signing in, an old link signs nobody out, and a paste may be untidy",
  { jobs: { a: { run: "echo shared", at: "startup" } } },
  async (page, daemon) => {
    const link = daemon.rota("web");

    await signOut(page);
    await daemon.open("jobs/a?run=1");
    await page.goto(link);
    await sees(page, ".output", "shared");

    await page.goto(`${daemon.url}#token=a-token-of-long-ago`);
    await sees(page, ".toast", "You stay signed in");
    assert.match(page.url(), /#\/jobs\/a\?run=1$/);
    await page.context().clearCookies();
    await page.goto("about:blank");
    await page.goto(`${daemon.url}#token=a-token-of-long-ago`);
    await sees(page, ".verdict", "1 job in all");

    await signOut(page);
    await daemon.open("timeline");
    const other = await page.context().newPage();
    await other.goto(link);
    await sees(page, "h1", "Timeline");
    await other.close();

    for (const pasted of [`\u200b${TOKEN}\u00a0`, `“${TOKEN}”`, link]) {
      await signOut(page);
      await page.getByLabel("token").fill(pasted);
      await press(page, "Sign in");
      await sees(page, "h1", "Timeline");
    }
  },
);
