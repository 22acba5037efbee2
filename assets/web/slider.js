// A labeled slider with a text box and a description. `model.value` is in the setting's units, or null for
// the automatic value. The server parses the text box's content.
const STEP_COUNT = 200
const THUMB_WIDTH_PX = 16

export function render({model, el}) {
  el.innerHTML = `
    <div class="dial">
      <label for="range"></label>
      <button class="chip" type="button">auto</button>
      <span class="typed"><input type="text" inputmode="decimal" spellcheck="false"><span></span></span>
      <input id="range" type="range" min="0" max="${STEP_COUNT}" aria-describedby="help">
      <small id="help"></small><small class="complaint" role="alert"></small>
    </div>`
  const [label, autoButton, textInput, unitLabel, rangeInput, description, errorLabel] =
    el.querySelectorAll("label, .chip, input, .typed span, small")
  let previousStep
  let isUsingKeyboard = false
  let isTyping = false

  const toScale = (value) => (model.log_scale ? Math.log(value) : value)
  const getDisplayedValue = () => model.value ?? Number(model.auto_value.toPrecision(model.significant_digits))
  const getStep = () => Number(rangeInput.value)
  const stepToValue = (step) => {
    const scaledValue = toScale(model.start) + (step / STEP_COUNT) * (toScale(model.end) - toScale(model.start))
    return Number((model.log_scale ? Math.exp(scaledValue) : scaledValue).toPrecision(model.significant_digits))
  }
  const updateElements = () => {
    const value = getDisplayedValue()
    const fraction = (toScale(value) - toScale(model.start)) / (toScale(model.end) - toScale(model.start))
    if (stepToValue(getStep()) !== value) rangeInput.value = fraction * STEP_COUNT
    rangeInput.style.setProperty("--fraction", `${(100 * getStep()) / STEP_COUNT}%`)
    rangeInput.setAttribute("aria-valuetext", `${value} ${model.unit}`.trim())
    if (!isTyping) textInput.value = value
    textInput.ariaInvalid = Boolean(model.error)
    textInput.setAttribute("aria-label", `${model.label} value`)
    autoButton.setAttribute("aria-label", `Automatic ${model.label.toLowerCase()}`)
    autoButton.setAttribute("aria-pressed", model.value === null)
    autoButton.hidden = !model.has_auto_button
    label.textContent = model.label
    unitLabel.textContent = model.unit
    description.textContent = model.description
    errorLabel.textContent = model.error
  }
  const handleRangeInput = () => {
    // A key press skips the steps that round to the current value, so that it always changes the value.
    const direction = Math.sign(getStep() - previousStep)
    while (isUsingKeyboard && direction && getStep() % STEP_COUNT && stepToValue(getStep()) === getDisplayedValue()) {
      rangeInput.value = getStep() + direction
    }
    previousStep = getStep()
    model.value = stepToValue(previousStep)
    updateElements()
  }
  // The browser's native drag ends whenever Bokeh recomputes the layout, so the pointer is also tracked here.
  const stopTracking = () => removeEventListener("pointermove", trackPointer)
  const trackPointer = ({clientX, buttons}) => {
    if (!buttons) return stopTracking()
    const {left, width} = rangeInput.getBoundingClientRect()
    rangeInput.value = (STEP_COUNT * (clientX - left - THUMB_WIDTH_PX / 2)) / (width - THUMB_WIDTH_PX)
    handleRangeInput()
  }

  rangeInput.oninput = handleRangeInput
  rangeInput.onkeydown = () => {
    isUsingKeyboard = true
    previousStep = getStep()
  }
  rangeInput.onpointerdown = () => {
    isUsingKeyboard = false
    addEventListener("pointermove", trackPointer)
    for (const eventType of ["pointerup", "pointercancel"]) addEventListener(eventType, stopTracking, {once: true})
  }
  textInput.onfocus = () => textInput.select()
  textInput.oninput = () => (isTyping = true)
  textInput.onblur = () => (isTyping = false)
  textInput.onchange = () => {
    model.send_msg(textInput.value)
    isTyping = false
    updateElements()
  }
  autoButton.onclick = () => (model.value = model.value === null ? model.auto_value : null)
  model.on(["value", "auto_value", "start", "end", "unit", "description", "error"], updateElements)
  updateElements()
}
