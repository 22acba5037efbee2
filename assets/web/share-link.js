// Keeps the address bar up to date, pushes a history entry on each navigation, and copies the shareable URL.
const DEBOUNCE_MS = 150
const FEEDBACK_DURATION_MS = 3000

const toUrl = (query) => new URL(`?${query}`, location).href

export function render({model, el}) {
  el.innerHTML = `<button class="button quiet" type="button" aria-live="polite">Copy link</button>`
  const button = el.firstElementChild
  let debounceTimer
  let navigationCount = model.navigation_count

  const replaceEntry = () => history.replaceState(model.history_state, "", toUrl(model.query))
  const updateHistory = () => {
    clearTimeout(debounceTimer)
    if (navigationCount !== model.navigation_count) {
      navigationCount = model.navigation_count
      history.pushState(model.history_state, "", toUrl(model.query))
    } else {
      debounceTimer = setTimeout(() => {
        if (history.state === model.history_state) replaceEntry()
      }, DEBOUNCE_MS)
    }
  }
  button.onclick = async () => {
    try {
      await navigator.clipboard.writeText(toUrl(model.shared_query))
      button.textContent = model.copied_text
    } catch {
      button.textContent = "Copy it from the address bar" // the clipboard requires HTTPS or localhost
    }
    setTimeout(() => (button.textContent = "Copy link"), FEEDBACK_DURATION_MS)
  }
  addEventListener("popstate", ({state}) => model.send_msg(state ?? location.search.slice(1)))
  replaceEntry()
  model.on(["query", "navigation_count"], updateHistory)
}
