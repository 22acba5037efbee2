// The parts of the 3-D view that use a 2-D canvas: the box, its axes, the slicing plane and the text labels.
// `project` maps a position in scene coordinates to CSS pixels.
const FONT_FAMILY = "Roboto, system-ui, sans-serif"
const MIN_LABELED_AXIS_PX = 36

const withCoordinate = (point, axis, value) => point.map((coordinate, index) => (index === axis ? value : coordinate))

// Return the multiples of a round step between `low` and `high`, with at most `maxIntervalCount` steps in that range.
function computeTicks([low, high], maxIntervalCount) {
  const magnitude = 10 ** Math.floor(Math.log10((high - low) / maxIntervalCount))
  const step = [1, 2, 5, 10].map((mantissa) => mantissa * magnitude).find((size) => (high - low) / size <= maxIntervalCount)
  const firstIndex = Math.ceil(low / step)
  const tickCount = Math.floor(high / step) - firstIndex + 1
  return Array.from({length: tickCount}, (_, index) => Number(((firstIndex + index) * step).toPrecision(12)))
}

function tracePath(context, project, points) {
  context.beginPath()
  for (const point of points) context.lineTo(...project(point))
}

// Draw the three back faces of the box with their grid, the labeled axes, and the slice or cross-section.
// `viewDirection` points from the scene to the viewer.
function drawBox(context, scene, project, viewDirection) {
  const {sides, colors, plane} = scene
  const halfSides = sides.map((side) => side / 2)
  const backCorner = halfSides.map((halfSide, axis) => (viewDirection[axis] > 0 ? -halfSide : halfSide))
  Object.assign(context, {strokeStyle: colors.grid, lineWidth: 1, textAlign: "center", textBaseline: "middle"})
  for (const axis of [0, 1, 2]) {
    const faceCorners = [[-1, -1], [1, -1], [1, 1], [-1, 1]].map((signs) =>
      halfSides.map((halfSide, index) => (index === axis ? backCorner[axis] : halfSide * signs[(index - axis + 2) % 3])))
    tracePath(context, project, faceCorners)
    context.closePath()
    Object.assign(context, {fillStyle: colors.grid, globalAlpha: axis === 2 ? 0.3 : 0.14}).fill()
    Object.assign(context, {fillStyle: colors.muted, globalAlpha: 1}).stroke()
    drawAxis(context, scene, project, axis, backCorner)
  }
  if (!plane) return
  tracePath(context, project, plane.corners)
  context.closePath()
  Object.assign(context, {fillStyle: colors.text, globalAlpha: 0.045}).fill()
  Object.assign(context, {strokeStyle: colors.text, globalAlpha: 0.45}).stroke()
}

// Draw the grid lines, tick labels and title of `axis`, unless its projection is too short.
function drawAxis(context, {sides, limits, titles, hasDepthAxis}, project, axis, backCorner) {
  const halfSide = sides[axis] / 2
  const isVertical = axis === 2
  // The midpoints of the two outer edges of the back faces that are parallel to the axis.
  const outerEdges = [(axis + 1) % 3, (axis + 2) % 3].map((otherAxis) =>
    withCoordinate(withCoordinate(backCorner, otherAxis, -backCorner[otherAxis]), axis, 0))
  // A vertical axis is labeled on the left edge, and a horizontal one on the edge of the horizontal back face.
  const scoreEdge = (edge) => (isVertical ? -project(edge)[0] : Number(edge[2] === backCorner[2]))
  const labeledEdge = scoreEdge(outerEdges[1]) > scoreEdge(outerEdges[0]) ? outerEdges[1] : outerEdges[0]
  const projectOnEdge = (offset) => project(withCoordinate(labeledEdge, axis, offset))
  const [start, end, midpoint] = [-halfSide, halfSide, 0].map(projectOnEdge)
  const lengthPx = Math.hypot(end[0] - start[0], end[1] - start[1])
  if (lengthPx < MIN_LABELED_AXIS_PX) return

  const boxCenter = project([0, 0, 0])
  let outward = [(start[1] - end[1]) / lengthPx, (end[0] - start[0]) / lengthPx]
  if (outward[0] * (midpoint[0] - boxCenter[0]) + outward[1] * (midpoint[1] - boxCenter[1]) < 0) {
    outward = outward.map((component) => -component)
  }
  const [low, high] = limits[axis]
  let maxLabelExtent = 0
  context.font = `11px ${FONT_FAMILY}`
  for (const tick of computeTicks(limits[axis], Math.min(Math.max(lengthPx / 42, 2), 8))) {
    const offset = ((tick - low) / (high - low) - 0.5) * sides[axis]
    const text = String(hasDepthAxis && isVertical ? 0 - tick : tick).replace("-", "−")
    tracePath(context, project, [outerEdges[0], backCorner, outerEdges[1]].map((point) => withCoordinate(point, axis, offset)))
    context.stroke()
    const [x, y] = projectOnEdge(offset)
    const labelDistance = 10 + (Math.abs(outward[0]) * context.measureText(text).width) / 2
    const isClearOfCorners = halfSide - Math.abs(offset) > (7 / lengthPx) * sides[axis]
    if (isClearOfCorners) context.fillText(text, x + outward[0] * labelDistance, y + outward[1] * labelDistance)
    maxLabelExtent = Math.max(maxLabelExtent, 2 * labelDistance)
  }

  context.save()
  context.translate(midpoint[0] + outward[0] * (maxLabelExtent + 6), midpoint[1] + outward[1] * (maxLabelExtent + 6))
  if (titles[axis].length > 2) context.rotate(isVertical ? -Math.PI / 2 : Math.atan((end[1] - start[1]) / (end[0] - start[0])))
  context.font = `12px ${FONT_FAMILY}`
  context.fillText(titles[axis], 0, 0)
  context.restore()
}

// Draw the numbers of the filaments and walls that satisfy `isVisible`, except those that would overlap earlier ones.
function drawLabels(context, {layers, colors}, project, isVisible) {
  const drawnPositions = []
  Object.assign(context, {textAlign: "center", textBaseline: "middle", strokeStyle: colors.background, lineWidth: 3.5, lineJoin: "round"})
  for (const {labels = [], color, width} of layers) {
    for (const [text, ...position] of labels) {
      if (!isVisible(position)) continue
      const [x, y] = project(position)
      if (drawnPositions.some(([drawnX, drawnY]) => Math.abs(drawnX - x) < 20 && Math.abs(drawnY - y) < 14)) continue
      drawnPositions.push([x, y])
      Object.assign(context, {font: `bold ${width}px ${FONT_FAMILY}`, fillStyle: color})
      context.strokeText(text, x, y)
      context.fillText(text, x, y)
    }
  }
}
