// The main paths in Firefox, over TLS, and behind nginx under a sub-path.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { setTimeout } from "node:timers/promises";
import { TOKEN, follow, pageTest, press, row, sees } from "./rig.js";

const jobs = {
  "a/b c": { params: { word: "none" }, run: "echo said $ROTA_PARAM_WORD" },
  next: { after: "a/b c", run: "true" },
};

async function walkMainPaths(page, daemon) {
  await press(page, "Pause: next");
  await press(page, "Resume: next");
  await sees(page, ".toast", "Resumed next");
  await follow(page, "a/b c");
  await press(page, "Run now…");
  await page.getByLabel("word").fill("hello");
  await press(page, "Run");
  await sees(page, ".output", "said hello");
  await follow(page, "See its chain");
  await page.locator(`${row("next")} td [data-tone=good]`).click();
  await sees(page, ".cell", "Run 2");
  await follow(page, "Timeline");
  await page.locator("[data-key=next] .run").waitFor();

  await press(page, "Sign out");
  await page.getByLabel("token").fill(TOKEN);
  await press(page, "Sign in");
  await sees(page, "h1", "Timeline");
  assert.equal(page.url(), `${daemon.base}#/timeline`);
}

function makeCertificate(daemon) {
  const words =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=rota -keyout tls.key -out tls.pem";

  execFileSync("openssl", words.split(" "), daemon.options);
}

/** nginx cannot choose a free port, so it listens on a socket, to which a free port leads. */
async function startNginx(daemon, t) {
  const socket = join(daemon.folder, "proxy");
  const folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];

  daemon.write(
    "nginx.conf",
    `daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
    http {
      access_log off; ${folders.map((name) => `${name}_temp_path temp;`).join(" ")}
      server { listen unix:${socket}; location /tools/rota/ { proxy_pass ${daemon.url}; } }
    }`,
  );

  const nginx = spawn(process.env.NGINX, ["-p", daemon.folder, "-c", "nginx.conf"], {
    stdio: "ignore",
  });
  const port = createServer((client) => pipeline(client, connect(socket), client, () => {}));
  t.after(() => nginx.kill() && port.close());
  await once(port.listen(0, "127.0.0.1"), "listening");
  while (!existsSync(join(daemon.folder, "nginx.pid"))) {
    assert.equal(nginx.exitCode, null);
    await setTimeout(10);
  }
  return `http://127.0.0.1:${port.address().port}/tools/rota/`;
}

pageTest(
  "the main paths work in Firefox",
  { jobs, browser: "firefox", skip: !process.env.FIREFOX && "firefox-esr is not on PATH" },
  walkMainPaths,
);

pageTest(
  "the main paths work over TLS",
  {
    jobs,
    settings: { web: { "tls-certificate": "tls.pem", "tls-key": "tls.key" } },
    browsing: { ignoreHTTPSErrors: true },
    prepare: makeCertificate,
  },
  walkMainPaths,
);

pageTest(
  "the main paths work behind nginx, under a sub-path",
  {
    jobs,
    settings: { web: { hosts: ["127.0.0.1"] } },
    front: startNginx,
    skip: !process.env.NGINX && "nginx is not on PATH",
  },
  walkMainPaths,
);
