// A key that an input method takes, such as the Enter that confirms its text, reaches none of the page's handlers.
// Safari ends the composition before it tells of that key, so there only this code gives it away.
const TAKEN_BY_INPUT_METHOD = 229;

window.addEventListener(
  "keydown",
  (event) => (event.isComposing || event.keyCode === TAKEN_BY_INPUT_METHOD) && event.stopImmediatePropagation(),
  true,
);
