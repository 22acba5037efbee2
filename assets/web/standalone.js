// Renders the standalone HTML export from the JSON in #page-data: its maps, its 3-D view and their legend.
// This file is appended to standalone-graticule.js, standalone-scale.js and, in 3-D, to volume.js, and shares their module scope.
const pageData = JSON.parse(document.getElementById("page-data").textContent)
const darkThemeQuery = matchMedia("(prefers-color-scheme: dark)")
const mapContainer = document.getElementById("maps")
const hiddenLayers = new Set(pageData.legend.filter(({visible}) => !visible).map(({name}) => name))
const redrawCallbacks = []

const getThemeName = () => (darkThemeQuery.matches ? "dark" : "light")
const isLayerVisible = (name) => !hiddenLayers.has(name) && !hiddenLayers.has(pageData.parentLayers[name])
const appendElement = (parent, tag, properties) => Object.assign(parent.appendChild(document.createElement(tag)), properties)
const redrawViews = () => redrawCallbacks.forEach((callback) => callback())

// Add the 3-D view and, if it shows only a slab of the data, a slider that moves the slab along its normal.
function addVolumeView({scenes, buffers}) {
  const container = Object.assign(document.createElement("div"), {id: "volume"})
  const view = createVolumeView(container)
  mapContainer.before(container)
  for (const [name, base64] of Object.entries(buffers)) {
    view.setLayerData(name, Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer)
  }
  const {plane: slab, sides} = scenes.light
  const normal = slab?.equation.slice(0, 3)
  let slabOffset = 0
  if (slab?.halfThickness < 1) {
    const label = appendElement(document.body, "label", {textContent: "Move the slab"})
    const halfRange = Math.abs(normal.reduce((sum, component, axis) => sum + component * sides[axis], 0)) / 2
    const slider = appendElement(label, "input", {type: "range", min: -halfRange, max: halfRange, step: "any", value: slab.equation[3]})
    slider.oninput = () => {
      slabOffset = slider.value - slab.equation[3]
      redrawViews()
    }
    container.after(label)
  }
  redrawCallbacks.push(() => {
    const scene = scenes[getThemeName()]
    const plane = slab && {
      ...slab,
      equation: [...normal, slab.equation[3] + slabOffset],
      corners: slab.corners.map((corner) => corner.map((coordinate, axis) => coordinate + slabOffset * normal[axis])),
    }
    view.setScene({...scene, plane, layers: scene.layers.filter(({name}) => isLayerVisible(name))})
  })
}

// Set the ranges of `plot` to the smallest view that contains `extent` and fills the frame without distortion.
function fitPlotRanges(plot, [left, right, bottom, top], dataAspect) {
  const ratio = (dataAspect * plot.inner_width) / plot.inner_height
  if (!(ratio > 0 && ratio < Infinity)) return
  const width = Math.max(right - left, (top - bottom) * ratio)
  const setRange = (range, center, halfSpan) => {
    const start = center - halfSpan, end = center + halfSpan
    range.setv({start, end, reset_start: start, reset_end: end})
  }
  setRange(plot.x_range, (left + right) / 2, width / 2)
  setRange(plot.y_range, (bottom + top) / 2, width / ratio / 2)
}

// Apply the current theme and layer visibility to `plot`.
function applyPlotStyles(plot, layerStyles) {
  const color = getComputedStyle(document.body).getPropertyValue("--muted")
  for (const axis of [...plot.below, ...plot.left]) {
    axis.setv({axis_line_color: color, major_tick_line_color: color, major_label_text_color: color, axis_label_text_color: color})
  }
  for (const renderer of plot.renderers.filter(({name}) => name in layerStyles)) {
    const {palette, text_font, ...glyphStyle} = layerStyles[renderer.name][getThemeName()]
    renderer.visible = isLayerVisible(renderer.name)
    if (palette) renderer.glyph.color_mapper.palette = palette
    else renderer.glyph.setv(glyphStyle)
  }
}

// Add one Bokeh plot, which is fitted again whenever its frame is resized.
async function addMapFigure({title, extent, dataAspect, heightRatio, globe, scaleBar, bokehItem, layerStyles}) {
  const figure = appendElement(mapContainer, "figure")
  if (title) appendElement(figure, "figcaption", {textContent: title})
  const container = appendElement(figure, "div", {style: `--height-ratio: ${heightRatio}`})
  const [{model: plot}] = await Bokeh.embed.embed_item(bokehItem, container)
  const handleResize = () => fitPlotRanges(plot, extent, dataAspect)
  for (const property of ["inner_width", "inner_height"]) plot.properties[property].change.connect(handleResize)
  if (!plot.properties.inner_width.is_unset) handleResize()
  if (globe) trackGraticule(plot, globe, extent)
  trackScaleBar(plot, globe, scaleBar)
  redrawCallbacks.push(() => applyPlotStyles(plot, layerStyles))
  redrawViews()
}

// Add the button that toggles the layer `name`.
function addLegendButton({name, label, swatch, visible}) {
  const button = appendElement(document.getElementById("legend"), "button", {ariaPressed: visible})
  appendElement(button, "i", {style: swatch}).after(label)
  button.onclick = () => {
    if (hiddenLayers.has(name)) hiddenLayers.delete(name)
    else hiddenLayers.add(name)
    button.ariaPressed = !hiddenLayers.has(name)
    redrawViews()
  }
}

if (pageData.volume) addVolumeView(pageData.volume)
for (const mapData of pageData.maps) await addMapFigure(mapData)
for (const legendEntry of pageData.legend) addLegendButton(legendEntry)
darkThemeQuery.onchange = redrawViews
redrawViews()
