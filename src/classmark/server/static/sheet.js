// One document under review: what the model suggests, and what the indexer made of it.

export const keyOf = ({ label, uri }) => uri ?? label;

const wordsOf = (text) => new Set(text.toLowerCase().split(/\s+/).filter(Boolean));

export class Sheet {
  title = "";
  text = "";
  suggested = [];
  // The model's own choice, which stands until the indexer says otherwise.
  decided = new Set();
  // By key: each label that the indexer judged or added, with its `verdict`.
  judged = new Map();

  static from({ title, text, judged }) {
    return Object.assign(new Sheet(), { title, text, judged: new Map(judged) });
  }

  toJSON() {
    return { title: this.title, text: this.text, judged: [...this.judged] };
  }

  get isBlank() {
    return !(this.title + this.text).trim();
  }

  // Mending a typo keeps the verdicts. Another document pasted over this one must not get them.
  isAnother({ title, text }) {
    const [before, after] = [wordsOf(this.text || this.title), wordsOf(`${title} ${text}`)];
    return [...before].filter((word) => after.has(word)).length < 0.6 * before.size;
  }

  get rows() {
    const offered = new Set(this.suggested.map(keyOf));
    const own = [...this.judged.values()].filter((row) => !offered.has(keyOf(row)));
    return [...this.suggested, ...own];
  }

  verdict(row) {
    const own = this.judged.get(keyOf(row));
    return own ? own.verdict : this.decided.has(keyOf(row)) || null;
  }

  judge(row, verdict, multilabel) {
    if (verdict && !multilabel) for (const other of this.accepted) this.judge(other, null);
    const { label, uri, isNew } = row;
    this.judged.set(keyOf(row), { label, uri, isNew, verdict });
  }

  get accepted() {
    return this.rows.filter((row) => this.verdict(row));
  }

  get correction() {
    return { title: this.title, text: this.text, labels: this.accepted.map(keyOf) };
  }
}
