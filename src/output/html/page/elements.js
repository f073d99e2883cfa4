// Making elements, and the text of numbers. Strings only ever become text nodes.

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
    const element = document.createElement(tag);
    element.className = className;
    element.append(...children);
    return element;
}

/** @param {string} id of a table */
export function bodyOf(id) {
    return /** @type {HTMLTableElement} */ (byId(id)).tBodies[0];
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function percent(part, whole) {
    const share = whole ? 100 * part / whole : 0;
    return share > 0 && share < 0.05 ? "<0.1%" : `${share.toFixed(1)}%`;
}

/**
 * For a style sheet.
 * @param {number} part
 * @param {number} whole
 */
export function extent(part, whole) {
    return `${whole ? 100 * part / whole : 0}%`;
}

/**
 * A percentage over a bar of that length.
 * @param {number} part
 * @param {number} whole
 */
export function shareCell(part, whole) {
    const cell = make("td", "share", part ? percent(part, whole) : "");
    cell.style.setProperty("--share", extent(part, whole));
    return cell;
}

/** @param {number} value */
export function grouped(value) {
    return String(Math.round(value)).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
    return `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * @param {number} value
 * @param {string[]} units each `base` times the one before
 */
function scaled(value, units, base = 1000) {
    let step = 0;
    for (; value >= base && step < units.length - 1; step++) {
        value /= base;
    }
    return `${Number(value.toFixed(value < 100 ? 2 : 1))} ${units[step]}`.trim();
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
    return nanoseconds ? scaled(nanoseconds, ["ns", "µs", "ms", "s"]) : "0";
}

/**
 * @param {number} weight
 * @param {{isTime: number, isBytes: number}} event
 */
export function weightText(weight, event) {
    if (event.isBytes) {
        return scaled(weight, ["B", "KiB", "MiB", "GiB", "TiB"], 1024);
    }
    return event.isTime ? duration(weight) : scaled(weight, ["", "k", "M", "G", "T"]);
}

/**
 * With its unit: "400 ms of cpu-clock", "360 page-faults".
 * @param {number} weight
 * @param {import("./model.js").SampledEvent} event
 */
export function amountText(weight, event) {
    const text = weightText(weight, event);
    return `${text} ${/\d( [kMGT])?$/.test(text) && weight ? "" : "of "}${event.name}`;
}

/**
 * @param {number} change
 * @param {(size: number) => string} text
 */
export function signed(change, text) {
    return change ? (change > 0 ? "+" : "−") + text(Math.abs(change)) : "0";
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, (event: KeyboardEvent) => void>} actions by key
 */
export function onKeys(element, actions) {
    element.addEventListener("keydown", event => {
        if (event.key in actions && !event.ctrlKey && !event.altKey && !event.metaKey) {
            event.preventDefault();
            actions[event.key](event);
        }
    });
}

/**
 * Makes a list of buttons one stop for Tab, with the arrows to move within it. Call it after filling the list.
 * @param {HTMLElement} list
 */
export function makeOneStop(list) {
    const buttons = [...list.querySelectorAll("button")].filter(button => !button.disabled);
    buttons.forEach((button, place) => {
        button.tabIndex = place ? -1 : 0;
        button.onfocus = () => buttons.forEach(each => each.setAttribute("tabindex", each === button ? "0" : "-1"));
        onKeys(button, {
            ArrowUp: () => buttons[Math.max(place - 1, 0)].focus(),
            ArrowDown: () => buttons[Math.min(place + 1, buttons.length - 1)].focus(),
        });
    });
}
