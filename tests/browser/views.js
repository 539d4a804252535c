// Runs these files in one process, so that they share a browser.

import "./actions.js";
import "./chain.js";
import "./counts.js";
import "./links.js";
import "./output.js";
