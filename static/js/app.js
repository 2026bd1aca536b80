import "./forms.js";
import "./keys.js";
import "./composer.js";
import "./live.js";
import { announcePage } from "./pages.js";

announcePage();
