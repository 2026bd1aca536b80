import "./forms.js";
import "./drafts.js";
import "./keys.js";
import "./composer.js";
import "./diff.js";
import "./graph.js";
import "./hints.js";
import "./live.js";
import "./monitor.js";
import "./morning.js";
import "./palette.js";
import "./sidebar.js";
import "./stack.js";
import "./tasks.js";
import "./workflows.js";
import { announcePage } from "./pages.js";

announcePage();
