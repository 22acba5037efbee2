// Redraws the scale bar in the standalone HTML export as its view changes, by the rule of maps/scale_bar.py.
// It shares the module scope of standalone-graticule.js.

// Return the width and height on `globe` of the pixel at (x, y); NaN outside the globe.
function measurePixelLengths(globe, x, y, pixelSize) {
  return [[pixelSize / 2, 0], [0, pixelSize / 2]].map(([dx, dy]) => {
    const ends = [-1, 1].map((sign) => unprojectPoint(globe, x + sign * dx, y + sign * dy))
    if (!ends.every(Boolean)) return NaN
    const [[lon0, lat0], [lon1, lat1]] = ends
    const east = wrapLongitude(lon1 - lon0) * Math.cos(((lat0 + lat1) / 2) * RADIANS_PER_DEGREE)
    return Math.hypot(east, lat1 - lat0) * RADIANS_PER_DEGREE * globe.radius
  })
}

// Return the columns of the layers "scale" and "scale_label". `rule` has the fields of ScaleBarTuning, and `unit_suffix`.
function buildScaleBar(globe, rule, [left, right, bottom, top], widthPixels) {
  const pixelSize = (right - left) / widthPixels
  let pixelLength = pixelSize
  let qualifier = ""
  const [marginX, marginY] = globe && unprojectPoint(globe, right, bottom) ? rule.graticule_margin : rule.margin
  if (globe) {
    const getCellCenters = (start, end) => [1, 3, 5].map((sixths) => start + ((end - start) * sixths) / 6)
    const lengths = getCellCenters(left, right).flatMap((x) => getCellCenters(bottom, top).map((y) => measurePixelLengths(globe, x, y, pixelSize)))
    pixelLength = lengths[4][0]
    if (!lengths.flat().every((length) => Math.abs(length / pixelLength - 1) <= rule.max_scale_variation)) qualifier = rule.qualifier
  }
  if (!(pixelLength > 0 && pixelLength < Infinity)) return {scale: {x: [], y: []}, scale_label: {x: [], y: [], text: []}}
  const maxLength = pixelLength * Math.min(rule.max_length, rule.max_width_fraction * widthPixels)
  const magnitude = 10 ** Math.floor(Math.log10(maxLength))
  const length = magnitude * ([5, 2].find((step) => step * magnitude <= maxLength) ?? 1)
  const x = right + marginX * pixelSize, y = bottom + marginY * pixelSize
  const startX = x - (length / pixelLength) * pixelSize, tickY = y + rule.tick * pixelSize
  const text = length.toLocaleString("en-US", {maximumSignificantDigits: 3}) + rule.unit_suffix + qualifier
  return {
    scale: {x: [startX, startX, x, x], y: [tickY, y, y, tickY]},
    scale_label: {x: [x], y: [y + rule.label_offset * pixelSize], text: [text]},
  }
}

// Keep the scale bar of `plot` in its corner, with a round length.
function trackScaleBar(plot, globe, rule) {
  const renderers = plot.renderers.filter(({name}) => ["scale", "scale_label"].includes(name))
  watchView(plot, (view) => {
    const layers = buildScaleBar(globe, rule, view, plot.inner_width)
    for (const {name, data_source} of renderers) data_source.data = layers[name]
  })
}
