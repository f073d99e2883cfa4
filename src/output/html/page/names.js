// Short forms of long names that still tell functions apart.
import { make } from "./elements.js";

const LONGEST_WHOLE_NAME = 60, LONGEST_WORD = 40;

/**
 * Adds to each name's list the words at which it parts from the others.
 * @param {{words: string[], marks: string[]}[]} group of different names
 * @param {number} from the words before this are the same in all
 */
function markDifferences(group, from) {
    if (group.length < 2) {
        return;
    }
    let at = from;
    while (group.every(({ words }) => words[at] === group[0].words[at])) {
        at++;
    }
    groupsOf(group, ({ words }) => words[at] || "").forEach((part, word) => {
        part.forEach(({ marks }) => marks.push(word.slice(0, LONGEST_WORD)));
        markDifferences(part, at + 1);
    });
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => string} keyOf
 */
function groupsOf(items, keyOf) {
    /** @type {Map<string, T[]>} */
    const groups = new Map();
    for (const item of items) {
        const group = groups.get(keyOf(item));
        group ? group.push(item) : groups.set(keyOf(item), [item]);
    }
    return groups;
}

/**
 * Sets `shown`: the name if that is short, and else the brief one, with what sets it apart from others like it.
 * @param {import("./model.js").Label[]} labels
 */
export function shortenNames(labels) {
    labels.forEach(label => (label.shown = label.name));
    groupsOf(labels.filter(({ name }) => name.length > LONGEST_WHOLE_NAME), ({ brief }) => brief).forEach(alike => {
        const names = groupsOf(alike, ({ name }) => name);
        const group = [...names].map(([name, owners]) =>
            ({ owners, words: names.size > 1 ? name.match(/\w+|\W/g) || [] : [], marks: [] }));
        markDifferences(group, 0);
        group.forEach(({ owners, marks }) => owners.forEach(label => {
            label.shown = marks.length ? `${label.brief} ‹${marks.join(" ")}›` : label.brief;
        }));
    });
}

/**
 * Where room is short, the namespace and class are cut and the function's own name stays.
 * @param {import("./model.js").Label} label
 * @param {string} suffix
 */
export function nameParts({ name, shown, brief, tail }, suffix = "") {
    const own = shown === name ? Math.max(name.lastIndexOf(tail.split(/[<(]/)[0]), 0) : brief.length - tail.length;
    return [make("span", "scope", shown.slice(0, own)), make("span", "own", shown.slice(own) + suffix)];
}
