// Unpacks the data and starts each view.
import { byId } from "./elements.js";
import { startFlameGraph } from "./flame_view.js";
import { startFunctions } from "./functions_view.js";
import { Model, unpack } from "./model.js";
import { startOverview, startTheme } from "./overview_view.js";
import { startRanks } from "./ranks_view.js";
import { sourcesByLabel, startSource } from "./source_view.js";
import { startTimeline } from "./timeline_view.js";
import { startWaits } from "./waits_view.js";

async function start() {
    const model = new Model(await unpack(byId("data").textContent || ""));
    const sources = sourcesByLabel(model.data.sources);

    byId("report").hidden = false;
    startOverview(model);
    startRanks(model);
    startWaits(model.data);
    startTimeline(model);
    startFlameGraph(model);
    startFunctions(model, sources);
    startSource(model, sources);
    model.recount();
    byId("loading").hidden = true;
    performance.mark("ready");
}

startTheme();
start().catch(error => {
    byId("loading").textContent = `This file is damaged, or the browser is too old for it (${error}).`;
    throw error;
});
