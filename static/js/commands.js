// Offers the agent's slash commands at the start of a prompt.
import { offers } from "./offers.js";

const MOST_SHOWN = 50;

export function commandsFor(field) {
  const [whole, mark, typed] = (field.form.id === "composer" && field.value.toLowerCase().match(/^([/$])(\S*)$/)) || [];
  if (!whole) return undefined;
  // Codex lists its skills with a leading $.
  const all = offers.commands.map(({ name, description }) => ({ text: /^[/$]/.test(name) ? name : `/${name}`, detail: description }));
  const found = all.filter(({ text }) => text[0] === mark && text.toLowerCase().includes(typed));
  const rank = ({ text }) => Number(!text.toLowerCase().startsWith(mark + typed));
  return { start: 0, end: field.value.length, options: found.sort((left, right) => rank(left) - rank(right)).slice(0, MOST_SHOWN) };
}
