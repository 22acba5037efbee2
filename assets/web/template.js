// Displays HTML that the server has rendered and escaped. The DOM is patched in place, which preserves keyboard focus.
// widgets/base.py documents the data attributes.
function mountTemplate({model, el}) {
  const template = document.createElement("template")
  let revealedValue
  el.className = "" // Panel derives a class from the Python class's name, which could match a rule for the content

  const updateContent = () => {
    template.innerHTML = model.html
    patchChildren(el, template.content)
    el.getRootNode().host.toggleAttribute("data-empty", !el.querySelector(":scope > :not([hidden])"))
    const revealTarget = [...el.querySelectorAll("[data-reveal]")].at(-1)
    if (revealTarget && revealTarget.dataset.reveal !== revealedValue) revealElement(revealTarget)
    revealedValue = revealTarget?.dataset.reveal
  }
  el.onclick = ({target}) => {
    const item = target.closest("[data-send]:not([aria-disabled=true])")
    if (item) model.send_msg(JSON.parse(item.dataset.send))
  }
  el.onkeydown = (event) => {
    const {key, target} = event
    if (event.ctrlKey || event.metaKey || event.altKey) return
    if (target.dataset.keys?.split(" ").includes(key)) {
      model.send_msg(key)
      event.preventDefault()
    } else if (navigateGroup(target, key)) {
      event.preventDefault()
    }
  }
  model.on("html", updateContent)
  updateContent()
  if (el.querySelector("[data-shortcuts]")) addEventListener("keydown", (event) => handleShortcut(el, event))
}

// Scroll `element` into view. A table row scrolls only its table, and stays below the sticky header.
function revealElement(element) {
  const table = element.closest(".table")
  if (!table) return element.scrollIntoView({block: "nearest"})
  const maxScrollTop = element.offsetTop - table.querySelector("thead").offsetHeight
  const minScrollTop = element.offsetTop + element.offsetHeight - table.clientHeight
  table.scrollTop = Math.min(maxScrollTop, Math.max(table.scrollTop, minScrollTop))
}

// Apply `key` to the [data-columns] group whose child `focusedItem` is. Return whether the key was handled.
function navigateGroup(focusedItem, key) {
  const group = focusedItem.closest("[data-columns]")
  const items = [...(group?.children ?? [])]
  const index = items.indexOf(focusedItem)
  if (index < 0) return false
  const columnCount = Number(group.dataset.columns)
  const nextIndex = {
    ArrowLeft: index - 1,
    ArrowRight: index + 1,
    ArrowUp: index - columnCount,
    ArrowDown: index + columnCount,
    Home: 0,
    End: items.length - 1,
    Enter: index,
    " ": index,
  }[key]
  if (nextIndex === undefined) return false
  const selectsOnFocus = "picks" in group.dataset
  const nextItem = selectsOnFocus ? items[nextIndex] : items.at(nextIndex % items.length) // other groups wrap around
  nextItem?.focus()
  if (selectsOnFocus || ["Enter", " "].includes(key)) nextItem?.click()
  return true
}

// Click the visible item of `container` whose shortcut matches `event`, unless the user is editing text.
function handleShortcut(container, event) {
  const shortcut = `${event.shiftKey ? "Shift+" : ""}${event.key?.toLowerCase()}`
  const item = container.querySelector(`[data-shortcuts~="${CSS.escape(shortcut)}"]`)
  if (!item?.checkVisibility() || !(event.ctrlKey || event.metaKey)) return
  if (event.composedPath()[0].matches?.(":read-write")) return
  event.preventDefault()
  item.click()
}

// Make the children of `target` equal to those of `source`, and reuse the existing elements where possible.
function patchChildren(target, source) {
  while (target.childNodes.length > source.childNodes.length) target.lastChild.remove()
  Array.from(source.childNodes).forEach((newNode, index) => {
    const oldNode = target.childNodes[index]
    if (!oldNode) return target.append(newNode)
    if (oldNode.isEqualNode(newNode)) return
    if (!newNode.attributes || oldNode.nodeName !== newNode.nodeName) return oldNode.replaceWith(newNode)
    for (const name of oldNode.getAttributeNames()) if (!newNode.hasAttribute(name)) oldNode.removeAttribute(name)
    for (const {name, value} of newNode.attributes) oldNode.setAttribute(name, value)
    patchChildren(oldNode, newNode)
  })
}
