// Marp shows a comment among the notes, unless it sets a directive. `excerpt: PATH` is there for the
// test of the slides' code, so it is made a directive that does nothing.
export default {
  /** @param {{marp: any}} _ */
  engine({ marp }) {
    marp.customDirectives.local.excerpt = () => ({});
    return marp;
  },
};
