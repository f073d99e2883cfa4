// Unpacks the data and starts each view.
import { byId, onKeys } from "./elements.js";
import { startFlameGraph } from "./flame_view.js";
import { startFunctions } from "./functions_view.js";
import { modelOf, unpack } from "./model.js";
import { startOverview, startTheme } from "./overview_view.js";
import { startRanks } from "./ranks_view.js";
import { sourcesByLabel, startSource } from "./source_view.js";
import { startTimeline } from "./timeline_view.js";
import { startWaits } from "./waits_view.js";

/**
 * Esc works wherever the focus is. It undoes what the focused part did, or else the selection, the zoom and the
 * search in turn.
 * @param {import("./model.js").Model} model
 */
function undo(model) {
    const search = /** @type {HTMLInputElement} */ (byId("search")), focus = document.activeElement;
    const isSelecting = model.threads.size > 0 || model.to - model.from < model.data.bucketCount;
    if (search.value && (focus === search || !(isSelecting || model.zoom))) {
        model.searchFor(search.value = "");
    } else if (model.zoom && (focus === byId("flame") || !isSelecting)) {
        model.zoomTo(0);
    } else {
        model.selectAll();
    }
}

async function start() {
    const model = modelOf(await unpack(byId("data").textContent || ""));
    const sources = sourcesByLabel(model.data.sources);

    byId("report").hidden = false;
    startOverview(model);
    startRanks(model);
    startWaits(model.data);
    startTimeline(model);
    startFlameGraph(model);
    startFunctions(model, sources);
    startSource(model, sources);
    onKeys(document.documentElement, { Escape: () => undo(model) });
    model.recount();
    byId("loading").hidden = true;
    performance.mark("ready");
}

startTheme();
start().catch(error => {
    byId("loading").textContent = `This file is damaged or cut short, or the browser is too old for it (${error}).`;
    throw error;
});
