// The download menu, appended to template.js. The server responds to a selection with a file in chunks, to save or copy.
const OBJECT_URL_LIFETIME_MS = 60_000

function saveFile(blob, filename) {
  const href = URL.createObjectURL(blob)
  Object.assign(document.createElement("a"), {href, download: filename}).click()
  setTimeout(() => URL.revokeObjectURL(href), OBJECT_URL_LIFETIME_MS)
}

// Copy the text of `blob`, and return whether that succeeded. The clipboard requires HTTPS or localhost.
async function copyToClipboard(blob) {
  if (!navigator.clipboard) return false
  return navigator.clipboard.writeText(await blob.text()).then(() => true, () => false)
}

export function render({model, el}) {
  mountTemplate({model, el})
  const [menuButton, popover] = el.children
  const chunksByKey = {}
  popover.addEventListener("beforetoggle", () => {
    const {bottom, right} = menuButton.getBoundingClientRect()
    el.style.setProperty("--inset", `${bottom + 4}px ${Math.max(innerWidth - right, 8)}px auto auto`)
  })
  popover.addEventListener("toggle", ({newState}) => {
    if (newState !== "open") model.send_msg({closed: true})
  })
  popover.addEventListener("keydown", ({key}) => {
    if (key === "Tab") popover.hidePopover()
  })
  model.on("msg:custom", async ({key, filename, chunk, remainingBytes, toClipboard}) => {
    chunksByKey[key] ??= []
    chunksByKey[key].push(new Blob([chunk ?? ""]))
    if (remainingBytes > 0) return model.send_msg({next: key})
    const content = new Blob(chunksByKey[key].splice(0), {type: "application/octet-stream"})
    const copied = toClipboard && (await copyToClipboard(content))
    if (!copied) saveFile(content, filename)
    model.send_msg({done: key, copied})
  })
}
