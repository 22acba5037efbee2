// Return a message for each layout error: overlapping elements, clipped elements, and an undersized map.
() => {
  const TOLERANCE_PIXELS = 2
  const MIN_MAP_PIXELS = 250
  const CHECKED_SELECTOR =
    ".prose > *, .dial, .buttons:not(.tools), .button:not(.buttons *, .prose *), .board, .text:not(.progress), [role=img]"
  const UNCLIPPED_SELECTOR = ".task, .dial, .buttons, .button, [role=img]"

  // Both traversals cross shadow roots.
  const getDescendants = (root) =>
    [...root.querySelectorAll("*")].flatMap((element) => [
      element,
      ...(element.shadowRoot ? getDescendants(element.shadowRoot) : []),
    ])
  const getParent = (element) => element.parentElement ?? element.getRootNode().host
  const getLabel = (element) => (element.textContent || element.ariaLabel || element.className).slice(0, 30)

  const intersectRects = (a, b) => ({
    left: Math.max(a.left, b.left),
    right: Math.min(a.right, b.right),
    top: Math.max(a.top, b.top),
    bottom: Math.min(a.bottom, b.bottom),
  })
  const getWidth = (rect) => rect.right - rect.left
  const getHeight = (rect) => rect.bottom - rect.top

  // Return the bounding rectangle of `element`, intersected with that of every ancestor that clips it.
  const getVisibleRect = (element) => {
    let rect = element.getBoundingClientRect()
    for (let ancestor = getParent(element); ancestor; ancestor = getParent(ancestor)) {
      if (getComputedStyle(ancestor).overflowY !== "visible") {
        rect = intersectRects(rect, ancestor.getBoundingClientRect())
      }
    }
    return rect
  }

  const elements = getDescendants(document).filter(
    (element) => element.matches(CHECKED_SELECTOR) && element.checkVisibility() && element.offsetHeight,
  )
  const visibleRects = elements.map(getVisibleRect)
  const errors = []
  for (const [i, element] of elements.entries()) {
    const {width, height} = element.getBoundingClientRect()
    const isClipped =
      getHeight(visibleRects[i]) < height - TOLERANCE_PIXELS || getWidth(visibleRects[i]) < width - TOLERANCE_PIXELS
    if (isClipped && element.matches(UNCLIPPED_SELECTOR)) errors.push(`${getLabel(element)} is clipped`)
    if (element.matches(".tabs") && element.scrollWidth > width + TOLERANCE_PIXELS) errors.push(`${getLabel(element)} overflows`)
    if (element.ariaLabel?.startsWith("Map of the points") && Math.min(width, height) < MIN_MAP_PIXELS) {
      errors.push(`the map is ${width} by ${height} pixels; expected at least ${MIN_MAP_PIXELS} on each side`)
    }
    for (let j = i + 1; j < elements.length; j++) {
      const overlap = intersectRects(visibleRects[i], visibleRects[j])
      if (getWidth(overlap) > TOLERANCE_PIXELS && getHeight(overlap) > TOLERANCE_PIXELS) {
        errors.push(`${getLabel(element)} overlaps ${getLabel(elements[j])}`)
      }
    }
  }
  return errors
}
