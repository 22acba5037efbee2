// Pings the server. While it does not answer, a modal dialog disables the page, which reloads once the server is back.
const POLL_INTERVAL_MS = 2000
const STATUS_TIMEOUT_MS = 5 * POLL_INTERVAL_MS
// The numbers of intervals without an answer after which the dialog opens, and the websocket counts as lost.
const DIALOG_INTERVAL_COUNT = 2
const LOST_INTERVAL_COUNT = 10

// Return the login status, "in" or "out", or "" if the server is unreachable.
function fetchLoginStatus() {
  return fetch("status", {signal: AbortSignal.timeout(STATUS_TIMEOUT_MS)}).then((response) => response.text(), () => "")
}

export function render({model, el}) {
  el.innerHTML = `<a class="button quiet" href="logout">Log out</a>
    <dialog closedby="none" role="alertdialog" aria-labelledby="lost"><b id="lost">The connection is lost.</b> Reconnecting…</dialog>`
  const [logoutLink, dialog] = el.children
  let unansweredIntervals = 0
  let isSocketClosed = false
  logoutLink.hidden = !model.is_logged_in
  el.getRootNode().host.toggleAttribute("data-empty", !model.is_logged_in)

  const pollServer = async () => {
    if (!isSocketClosed) {
      if (unansweredIntervals === 0) model.send_msg("ping")
      unansweredIntervals++
    }
    if (unansweredIntervals > DIALOG_INTERVAL_COUNT) dialog.showModal()
    if (isSocketClosed || unansweredIntervals > LOST_INTERVAL_COUNT) {
      const loginStatus = await fetchLoginStatus()
      if (loginStatus === "out") return location.replace(`logout${location.search}`)
      if (loginStatus === "in") {
        history.replaceState(history.state, "", `${location.search || "?"}&resume=${model.resume_key}`)
        return location.reload()
      }
    }
    setTimeout(pollServer, POLL_INTERVAL_MS)
  }
  model.on("msg:custom", () => {
    unansweredIntervals = 0
    dialog.close()
  })
  Bokeh.documents[0].on_event("connection_lost", () => {
    isSocketClosed = true
    dialog.showModal()
  })
  setTimeout(pollServer, POLL_INTERVAL_MS)
}
