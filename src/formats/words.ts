// A loop over bytes costs about the same for each step, so those that see every byte take four at a time.

export const WORD_BYTES = 4;

export function wordsOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** 0 if the word has no byte like the four of `pattern`. Otherwise a value for `firstMarked`. */
export function marksOf(word: number, pattern: number): number {
  const differences = word ^ pattern;
  return (differences - 0x01010101) & ~differences & 0x80808080;
}

/** The place of the first byte of a little-endian word that has its top bit set. */
export function firstMarked(marks: number): number {
  return (31 - Math.clz32(marks & (~marks + 1))) >> 3;
}
