// The heading, the summary's figures, the notes on data quality, and the choice of event and theme.
import { byId, counted, duration, grouped, make, percent, signed, weightText } from "./elements.js";

/** @param {import("./model.js").Data} data */
function showFigures(data) {
    const { wall, cpu, lost, counts = [], ranks = [] } = data.about;
    /** @type {(name: string, value: string) => void} */
    const add = (name, value) => byId("figures").append(make("div", "", make("dt", "", name), make("dd", "", value)));
    /** @type {(name: string, amount: import("./model.js").Amount | undefined, text: typeof grouped) => void} */
    const addAmount = (name, amount, text) => amount && add(name, (amount.isEstimate ? "≈ " : "") + text(amount.value));

    addAmount("Wall time", wall, duration);
    addAmount("CPU time", cpu, duration);
    if (wall && cpu && wall.value) {
        addAmount("CPUs busy", { value: cpu.value / wall.value, isEstimate: cpu.isEstimate || wall.isEstimate },
            value => value.toFixed(2));
    }
    if (ranks.length > 1) {
        add("Ranks", grouped(ranks.length));
    } else if (data.threads.some(thread => thread.tid !== undefined)) {
        add("Threads", grouped(new Set(data.threads.map(thread => thread.tid)).size));
    }
    add("Samples", grouped(data.events.filter((event, number) => event.family === number)
        .reduce((sum, event) => sum + event.samples, 0)));
    if (lost !== undefined) {
        add("Lost", grouped(lost));
    }
    data.events.forEach(event => add(`${event.name}, sampled`, weightText(event.weight, event)));
    if (data.baseline !== undefined) {
        const before = data.events[data.baseline].weight, after = data.events[data.firstEvent].weight;
        add("Change", signed(after - before, size => percent(size, before)));
    }
    counts.forEach(count => addAmount(`${count.name}, counted`, count.amount, grouped));
}

/** @param {import("./model.js").Data["notes"]} notes */
function showNotes(notes) {
    const minorCount = notes.filter(note => !note.matters).length;
    notes.forEach(note => byId(note.matters ? "notes" : "minor-notes").append(make("li", "", note.text)));
    byId("quality").hidden = !notes.length;
    byId("quality").classList.toggle("warns", notes.length > minorCount);
    byId("minor").hidden = !minorCount;
    byId("minor").children[0].textContent =
        `${counted(minorCount, "note")} on data quality, each of 1% of samples or less`;
}

export function startTheme() {
    const system = matchMedia("(prefers-color-scheme: dark)"), classes = document.documentElement.classList;
    /** @param {boolean} isDark */
    const apply = isDark => {
        classes.toggle("dark", isDark);
        byId("theme").textContent = isDark ? "Light" : "Dark";
    };
    apply(system.matches);
    system.addEventListener("change", () => apply(system.matches));
    byId("theme").onclick = () => apply(!classes.contains("dark"));
}

/** @param {import("./model.js").Model} model */
export function startOverview(model) {
    const data = model.data, { host, processor, kernel, command = [], ranks = [] } = data.about;
    const choice = /** @type {HTMLSelectElement} */ (byId("event"));
    const parts = [command.join(" "), host, processor, kernel && `Linux ${kernel}`, ranks.length === 1 && ranks[0]];

    byId("title").textContent = data.title;
    byId("machine").textContent = parts.filter(Boolean).join(" · ");
    showFigures(data);
    showNotes(data.notes);
    data.events.forEach(event => choice.append(make("option", "", event.name)));
    choice.selectedIndex = model.eventNumber;
    choice.onchange = () => {
        model.eventNumber = choice.selectedIndex;
        model.recount();
    };
    byId("event-choice").hidden = data.events.length < 2 || !!model.before;
    document.documentElement.classList.toggle("comparison", !!model.before);
}
