// All uses of private BokehJS names. internals.py lists them for a test.

// Clip glyphs on the overlay canvas to the frame. Bokeh would draw them over the axes.
Object.defineProperty(Bokeh.require("models/renderers/glyph_renderer").GlyphRendererView.prototype, "needs_clip", {value: true})

// Give each input widget a placeholder element, because a change before its first render writes to `input_el`.
const inputViewPrototype = Bokeh.require("models/widgets/input_widget").InputWidgetView.prototype
const originalInitialize = inputViewPrototype.initialize
inputViewPrototype.initialize = function () {
  this.input_el = document.createElement("select")
  originalInitialize.call(this)
}

// Remove the plots' canvases from the tab order: they have no accessible name and handle no keys.
const removeCanvasTabStops = () => {
  for (const view of Bokeh.index.all_views()) view.events_el?.removeAttribute("tabindex")
}
addEventListener("keydown", ({key}) => key === "Tab" && removeCanvasTabStops(), true)
addEventListener("pointerdown", removeCanvasTabStops, true)

// Make `update_bbox` also report a change in any descendant. A layout that measures itself measures its children
// too, after which neither it nor they would detect that a child needs a new layout.
const layoutViewPrototype = Bokeh.require("models/layouts/layout_dom").LayoutDOMView.prototype
const originalUpdateBbox = layoutViewPrototype.update_bbox
let bboxChangeCount = 0
layoutViewPrototype.update_bbox = function () {
  const initialCount = bboxChangeCount
  if (originalUpdateBbox.call(this)) bboxChangeCount++
  return bboxChangeCount > initialCount
}

// The lines and areas of `LayeredPlot` are never hit-tested and set no range, so they need no spatial index. They are
// painted at the screen's resolution, because the time to rasterize a path grows with its number of vertices.
const SIMPLIFICATION_TOLERANCE_PIXELS = 0.3
const MIN_SIMPLIFIED_VERTICES = 500
const isDisplayOnly = (glyphView) => glyphView.parent.model.tags.includes("display-only")
for (const {prototype} of [Bokeh.require("models/glyphs/line").LineView, Bokeh.require("models/glyphs/patch").PatchView]) {
  const {_index_data: originalIndexData, _paint: originalPaint} = prototype
  Object.defineProperty(prototype, "_index_size", {get() { return isDisplayOnly(this) ? 0 : this.data_size }})
  prototype._index_data = function (index) {
    if (!isDisplayOnly(this)) originalIndexData.call(this, index)
  }
  prototype._paint = function (context, indices, data) {
    if (!isDisplayOnly(this) || data || indices.length < MIN_SIMPLIFIED_VERTICES) {
      return originalPaint.call(this, context, indices, data)
    }
    const path = simplifyPath(this.sx, this.sy, SIMPLIFICATION_TOLERANCE_PIXELS / devicePixelRatio)
    originalPaint.call(this, context, path.sx.keys(), path)
  }
}

// Apply the Douglas-Peucker algorithm to each polyline of the screen coordinates `sx` and `sy`, which NaNs separate.
function simplifyPath(sx, sy, tolerance) {
  const path = {sx: [], sy: []}
  const appendVertex = (index) => {
    path.sx.push(sx[index])
    path.sy.push(sy[index])
  }
  let start = 0
  for (let stop = 0; stop <= sx.length; stop++) {
    if (isFinite(sx[stop] + sy[stop])) continue
    if (stop > start) {
      appendVertex(start)
      const pendingEnds = stop - 1 > start ? [stop - 1] : []
      let segmentTolerance = 0 // the first split is unconditional, so that a tiny ring does not collapse to a point
      while (pendingEnds.length) {
        const splitIndex = findFarthestVertex(sx, sy, start, pendingEnds.at(-1), segmentTolerance)
        segmentTolerance = tolerance
        if (splitIndex < 0) appendVertex((start = pendingEnds.pop()))
        else pendingEnds.push(splitIndex)
      }
      path.sx.push(NaN)
      path.sy.push(NaN)
    }
    start = stop + 1
  }
  return path
}

// Return the index of the vertex that is farthest from the segment from `start` to `end`; -1 if it is within `tolerance`.
function findFarthestVertex(sx, sy, start, end, tolerance) {
  const segmentX = sx[end] - sx[start]
  const segmentY = sy[end] - sy[start]
  const squaredLength = segmentX * segmentX + segmentY * segmentY || 1
  let maxSquaredDistance = tolerance * tolerance
  let farthestIndex = -1
  for (let index = start + 1; index < end; index++) {
    const x = sx[index] - sx[start]
    const y = sy[index] - sy[start]
    const fraction = Math.min(Math.max((x * segmentX + y * segmentY) / squaredLength, 0), 1)
    const squaredDistance = (x - fraction * segmentX) ** 2 + (y - fraction * segmentY) ** 2
    if (squaredDistance > maxSquaredDistance) {
      maxSquaredDistance = squaredDistance
      farthestIndex = index
    }
  }
  return farthestIndex
}
