import { createHash } from 'node:crypto';

/** Choices that depend only on `names`, so that a seed gives each mission and each fault the same ones on every run. */
export function randomFrom(...names) {
  let drawn = 0;
  const fraction = () => createHash('sha256').update(`${names} ${drawn++}`).digest().readUInt32BE() / 2 ** 32;
  const between = (least, most) => least + Math.floor(fraction() * (most - least + 1));
  return {
    between,
    chance: (probability) => fraction() < probability,
    pick: (items) => items[between(0, items.length - 1)],
    shuffle: (items) =>
      items
        .map((item) => ({ item, place: fraction() }))
        .sort((a, b) => a.place - b.place)
        .map(({ item }) => item),
  };
}
