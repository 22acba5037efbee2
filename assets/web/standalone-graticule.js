// Redraws the graticule of a spherical map in the standalone HTML export, which has no server to do so, as its view changes.
// A `globe` has the fields of GlobeProjection. Its projections are PROJ's, on a sphere. Angles are in degrees unless named otherwise.
const RADIANS_PER_DEGREE = Math.PI / 180
const GRATICULE_VERTEX_COUNT = 241
const GRATICULE_MAX_LINE_COUNT = 7
const GRATICULE_STEPS = [...[-6, -5, -4, -3, -2, -1, 0].flatMap((exponent) => [1, 2, 5].map((mantissa) => mantissa * 10 ** exponent)), 10, 15, 30, 60]
const BOUNDS_GRID_SIZE = 25
const LABEL_SIZE_PIXELS = [70, 18]
const LABEL_INSET_PIXELS = 6

const linspace = (start, end, count) => Array.from({length: count}, (_, index) => start + ((end - start) * index) / (count - 1))
const wrapLongitude = (longitude) => longitude - 360 * Math.round(longitude / 360)

// Equal Earth and Mollweide, on a unit sphere, as increasing functions of their parametric latitude `t` in radians.
const PSEUDOCYLINDRICAL_PROJECTIONS = {
  eqearth: {
    maxT: Math.PI / 3,
    getSinLatitude: (t) => Math.sin(t) / Math.sin(Math.PI / 3),
    getY: (t) => 1.340264 * t - 0.081106 * t ** 3 + 0.000893 * t ** 7 + 0.003796 * t ** 9,
    getXPerRadian: (t) =>
      Math.cos(t) / Math.sin(Math.PI / 3) / (1.340264 - 3 * 0.081106 * t ** 2 + 7 * 0.000893 * t ** 6 + 9 * 0.003796 * t ** 8),
  },
  moll: {
    maxT: Math.PI / 2,
    getSinLatitude: (t) => (2 * t + Math.sin(2 * t)) / Math.PI,
    getY: (t) => Math.SQRT2 * Math.sin(t),
    getXPerRadian: (t) => (2 * Math.SQRT2 * Math.cos(t)) / Math.PI,
  },
}

// Return the `t` in [-maxT, maxT] at which the increasing function `getValue` equals `value`.
function solveByBisection(getValue, value, maxT) {
  let t = 0
  for (let step = maxT / 2; step > 1e-13; step /= 2) t += getValue(t) < value ? step : -step
  return t
}

// Return the map position of a point whose `longitude` is relative to the center of `globe`.
function projectPoint(globe, longitude, latitude) {
  const [lambda, phi, phi0] = [longitude, latitude, globe.latitude].map((angle) => angle * RADIANS_PER_DEGREE)
  const {sin, cos} = Math
  let x, y
  if (globe.name === "laea") {
    const scale = Math.sqrt(2 / (1 + sin(phi0) * sin(phi) + cos(phi0) * cos(phi) * cos(lambda)))
    x = scale * cos(phi) * sin(lambda)
    y = scale * (cos(phi0) * sin(phi) - sin(phi0) * cos(phi) * cos(lambda))
  } else {
    const {maxT, getSinLatitude, getY, getXPerRadian} = PSEUDOCYLINDRICAL_PROJECTIONS[globe.name]
    const t = solveByBisection(getSinLatitude, sin(phi), maxT)
    x = lambda * getXPerRadian(t)
    y = getY(t)
  }
  return [(globe.isSky ? -x : x) * globe.radius, y * globe.radius]
}

// The inverse of `projectPoint`. Return null outside the globe.
function unprojectPoint(globe, mapX, mapY) {
  const x = (globe.isSky ? -mapX : mapX) / globe.radius
  const y = mapY / globe.radius
  let lambda, sinPhi
  if (globe.name === "laea") {
    const phi0 = globe.latitude * RADIANS_PER_DEGREE
    const cosDistance = 1 - (x * x + y * y) / 2
    const scale = Math.sqrt((1 + cosDistance) / 2)
    lambda = Math.atan2(scale * x, cosDistance * Math.cos(phi0) - scale * y * Math.sin(phi0))
    sinPhi = cosDistance * Math.sin(phi0) + scale * y * Math.cos(phi0)
  } else {
    const {maxT, getSinLatitude, getY, getXPerRadian} = PSEUDOCYLINDRICAL_PROJECTIONS[globe.name]
    if (Math.abs(y) > getY(maxT)) return null
    const t = solveByBisection(getY, y, maxT)
    lambda = x / getXPerRadian(t)
    sinPhi = getSinLatitude(t)
  }
  return Math.abs(lambda) <= Math.PI ? [lambda, Math.asin(sinPhi)].map((angle) => angle / RADIANS_PER_DEGREE) : null
}

// Return the ranges of relative longitude and of latitude around the view, or null if it is outside the globe.
function computeVisibleBounds(globe, [left, right, bottom, top]) {
  const sampleRange = (start, end) => linspace(start - (end - start) / 10, end + (end - start) / 10, BOUNDS_GRID_SIZE)
  const points = sampleRange(left, right)
    .flatMap((x) => sampleRange(bottom, top).map((y) => unprojectPoint(globe, x, y)))
    .filter(Boolean)
  if (!points.length) return null
  const [longitudes, latitudes] = [0, 1].map((axis) => points.map((point) => point[axis]))
  for (const poleLatitude of [-90, 90]) {
    const [x, y] = projectPoint(globe, 0, poleLatitude)
    if (left < x && x < right && bottom < y && y < top) latitudes.push(poleLatitude)
  }
  const [west, east] = [Math.min(...longitudes), Math.max(...longitudes)]
  return [...(east - west > 330 ? [-180, 180] : [west, east]), Math.min(...latitudes), Math.max(...latitudes)]
}

// Return the multiples in [low, high] of the smallest step that does not give too many.
function chooseRoundAngles(low, high) {
  const step = GRATICULE_STEPS.find((step) => (high - low) / step <= GRATICULE_MAX_LINE_COUNT) ?? GRATICULE_STEPS.at(-1)
  const angles = []
  for (let index = Math.ceil(low / step); index <= high / step; index++) angles.push(Number((index * step).toFixed(7)))
  return angles
}

const formatDegrees = (angle) => `${Number(Math.abs(angle).toFixed(6))}°`

function formatLongitude(longitude, isSky) {
  const wrapped = wrapLongitude(longitude)
  if (isSky) return formatDegrees((wrapped + 360) % 360)
  return formatDegrees(wrapped) + (wrapped % 180 === 0 ? "" : wrapped > 0 ? "E" : "W")
}

function formatLatitude(latitude, isSky) {
  if (latitude === 0) return "0°"
  return isSky ? (latitude > 0 ? "+" : "−") + formatDegrees(latitude) : formatDegrees(latitude) + (latitude > 0 ? "N" : "S")
}

// Return the columns of the layers "graticule", "meridians" and "parallels" for `view`, which is `widthPixels` wide.
function buildGraticule(globe, view, widthPixels) {
  const layers = {graticule: {x: [], y: []}, meridians: {x: [], y: [], text: []}, parallels: {x: [], y: [], text: []}}
  const bounds = computeVisibleBounds(globe, view)
  if (!bounds) return layers
  const [west, east, south, north] = bounds
  const [left, right, bottom, top] = view
  const pixelSize = (right - left) / widthPixels
  const [labelWidth, labelHeight] = LABEL_SIZE_PIXELS.map((pixels) => pixels * pixelSize)
  const inset = LABEL_INSET_PIXELS * pixelSize
  const labelPositions = []

  // Draw `line`, and label it at its visible vertex with the least coordinate on `axis`, unless another label is there.
  const addLine = (line, labels, text, axis) => {
    for (const [x, y] of [...line, [NaN, NaN]]) {
      layers.graticule.x.push(x)
      layers.graticule.y.push(y)
    }
    const [leftMargin, bottomMargin] = axis === 1 ? [labelWidth / 2, inset] : [inset, labelHeight / 2]
    const [position] = line
      .filter(([x, y]) => left + leftMargin < x && x < right - labelWidth / 2 && bottom + bottomMargin < y && y < top - labelHeight)
      .sort((a, b) => a[axis] - b[axis])
    if (!position) return
    if (labelPositions.some(([x, y]) => Math.abs(x - position[0]) < labelWidth && Math.abs(y - position[1]) < labelHeight)) return
    labelPositions.push(position)
    labels.x.push(position[0])
    labels.y.push(position[1])
    labels.text.push(text)
  }
  for (const longitude of chooseRoundAngles(west + globe.longitude, east + globe.longitude)) {
    const line = linspace(south, north, GRATICULE_VERTEX_COUNT).map((latitude) => projectPoint(globe, longitude - globe.longitude, latitude))
    addLine(line, layers.meridians, formatLongitude(longitude, globe.isSky), 1)
  }
  for (const latitude of chooseRoundAngles(south, north).filter((latitude) => Math.abs(latitude) < 90)) {
    const line = linspace(west, east, GRATICULE_VERTEX_COUNT).map((longitude) => projectPoint(globe, longitude, latitude))
    addLine(line, layers.parallels, formatLatitude(latitude, globe.isSky), 0)
  }
  return layers
}

// Call `callback` with the view of `plot`, now and at most once in each frame in which it changes.
function watchView(plot, callback) {
  let frameRequest
  const requestCallback = () => {
    cancelAnimationFrame(frameRequest)
    frameRequest = requestAnimationFrame(() => {
      if (!plot.properties.inner_width.is_unset) callback([plot.x_range.start, plot.x_range.end, plot.y_range.start, plot.y_range.end])
    })
  }
  for (const range of [plot.x_range, plot.y_range]) range.change.connect(requestCallback)
  requestCallback()
}

// Keep the graticule of `plot` in its view. The exported one is used while all of `extent` is visible.
function trackGraticule(plot, globe, extent) {
  const renderers = plot.renderers.filter(({name}) => ["graticule", "meridians", "parallels"].includes(name))
  const exportedLayers = Object.fromEntries(renderers.map(({name, data_source}) => [name, data_source.data]))
  const tolerance = 1e-6 * (extent[1] - extent[0])
  watchView(plot, (view) => {
    const showsExtent = view.every((bound, index) => (index % 2 ? bound - extent[index] : extent[index] - bound) > -tolerance)
    const layers = showsExtent ? exportedLayers : buildGraticule(globe, view, plot.inner_width)
    for (const {name, data_source} of renderers) data_source.data = layers[name]
  })
}
