// The rotatable 3-D view of the page and of the HTML export: its camera and its input handling.
// This file is appended to volume-axes.js and volume-webgl.js, and shares their module scope.
// Scene coordinates have their origin at the center of the box, whose longest side has length 1.
const DEFAULT_CAMERA = {azimuth: -0.55, elevation: 0.42, zoom: 1, panX: 0, panY: 0}
const MIN_ZOOM = 0.3
const MAX_ZOOM = 60
const DRAG_PX_PER_RADIAN = 130
const MAX_CLICK_MOVEMENT_PX = 4
const PICK_RADIUS_PX = 30
const CAMERA_DEBOUNCE_MS = 150
const ARROW_KEY_OFFSETS = {ArrowLeft: [-15, 0], ArrowRight: [15, 0], ArrowUp: [0, -15], ArrowDown: [0, 15]}
const KEY_ZOOM_FACTORS = {"+": 1.3, "=": 1.3, "-": 1 / 1.3}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
const clamp = (value, low, high) => Math.max(low, Math.min(high, value))

// Return the orthographic transform that shows a box with `sides` in an element of `width` by `height` CSS pixels.
// The rows of `rotation` point right, up and toward the viewer.
function computeViewTransform({azimuth, elevation, zoom, panX, panY}, sides, width, height) {
  const cosAzimuth = Math.cos(azimuth), sinAzimuth = Math.sin(azimuth)
  const cosElevation = Math.cos(elevation), sinElevation = Math.sin(elevation)
  const rotation = [
    [cosAzimuth, -sinAzimuth, 0],
    [sinElevation * sinAzimuth, sinElevation * cosAzimuth, cosElevation],
    [-cosElevation * sinAzimuth, -cosElevation * cosAzimuth, sinElevation],
  ]
  const baseDiagonal = Math.hypot(sides[0], sides[1])
  const scale = zoom * Math.min((width - 90) / baseDiagonal, (height - 70) / (0.45 * baseDiagonal + 0.9 * sides[2]))
  const translation = [panX * scale + 22, panY * scale + 10]
  const project = (point) => [
    width / 2 + translation[0] + scale * dot(rotation[0], point),
    height / 2 - translation[1] - scale * dot(rotation[1], point),
  ]
  return {rotation, scale, translation, project}
}

// Create the view in `container`. `onMessage` receives {position} after a click on a filament or wall, and
// {camera: [azimuth, elevation]} after a rotation. The result has these methods:
// - setScene(scene) takes the result of `build_scene` in plots/volume.py, with optional default `camera` angles,
//   and an optional `rotation`, whose `angles` (null for the default) are applied whenever its `count` changes;
// - setLayerData(name, bytes) takes the result of `encode_layer`;
// - handleKey(key, isPanning) moves the camera, and returns whether `key` has a binding.
function createVolumeView(container, onMessage = () => {}) {
  const [axesCanvas, webglCanvas, labelCanvas] = Array.from({length: 3}, () => {
    const canvas = container.appendChild(document.createElement("canvas"))
    canvas.style = "position: absolute; inset: 0; width: 100%; height: 100%"
    return canvas
  })
  Object.assign(container, {tabIndex: 0, role: "application", ariaLabel: "3-D view"})
  Object.assign(container.style, {touchAction: "none", cursor: "grab"})
  const gl = webglCanvas.getContext("webgl2", {depth: false})
  const camera = {...DEFAULT_CAMERA}
  const homeCamera = {...DEFAULT_CAMERA}
  const layerData = {}
  let scene, transform, renderLayers, cameraTimer, pendingFrame
  let hasUserRotated = false

  const isInSlab = (point) => {
    const {plane} = scene
    return !plane || Math.abs(dot(plane.equation, point) - plane.equation[3]) <= plane.halfThickness
  }
  const drawFrame = () => {
    pendingFrame = null
    const {clientWidth: width, clientHeight: height} = container
    if (!scene?.sides || !width || !height) return
    transform = computeViewTransform(camera, scene.sides, width, height)
    const pixelRatio = devicePixelRatio
    const canvasSize = {width: Math.round(width * pixelRatio), height: Math.round(height * pixelRatio)}
    const resetContext = (canvas) => {
      const context = Object.assign(canvas, canvasSize).getContext("2d") // assigning the size clears the canvas
      context.scale(pixelRatio, pixelRatio)
      return context
    }
    const axesContext = resetContext(axesCanvas)
    drawBox(axesContext, scene, transform.project, transform.rotation[2])
    drawLabels(resetContext(labelCanvas), scene, transform.project, isInSlab)
    container.dataset.camera = Object.values(camera).map((value) => value.toFixed(3))
    if (!gl) {
      Object.assign(axesContext, {globalAlpha: 1, fillStyle: scene.colors.text})
      axesContext.fillText("This view needs WebGL 2, which this browser has switched off.", width / 2, height / 2)
      return
    }
    if (webglCanvas.width !== canvasSize.width || webglCanvas.height !== canvasSize.height) Object.assign(webglCanvas, canvasSize)
    renderLayers ??= createLayerRenderer(gl)
    container.dataset.drawn = renderLayers(scene, layerData, transform, pixelRatio)
  }
  const requestRedraw = () => {
    pendingFrame ??= requestAnimationFrame(drawFrame)
  }

  const reportRotation = () => {
    hasUserRotated = true
    clearTimeout(cameraTimer)
    cameraTimer = setTimeout(() => onMessage({camera: [camera.azimuth, camera.elevation]}), CAMERA_DEBOUNCE_MS)
  }
  const moveCamera = (dx, dy, isPanning) => {
    if (isPanning) {
      const unitsPerPixel = 1 / (Math.min(container.clientWidth, container.clientHeight) * 0.6 * camera.zoom)
      camera.panX += dx * unitsPerPixel
      camera.panY -= dy * unitsPerPixel
    } else {
      camera.azimuth += dx / DRAG_PX_PER_RADIAN
      camera.elevation = clamp(camera.elevation + dy / DRAG_PX_PER_RADIAN, -Math.PI / 2, Math.PI / 2)
      reportRotation()
    }
    requestRedraw()
  }
  const zoomCamera = (factor) => {
    camera.zoom = clamp(camera.zoom * factor, MIN_ZOOM, MAX_ZOOM)
    requestRedraw()
  }
  const resetCamera = () => {
    Object.assign(camera, homeCamera)
    reportRotation()
    requestRedraw()
  }
  // Report the visible vertex of a filament or wall that is nearest to the pixel (x, y), if one is within the radius.
  const pickVertex = (x, y) => {
    let nearestVertex
    let minDistance = PICK_RADIUS_PX
    for (const {name, kind} of scene.layers) {
      if (!/^(ridge|walls_)/.test(name) || !layerData[name]?.byteLength) continue
      const positions = decodePositions(layerData[name], kind)
      for (let i = 0; i < positions.length; i += 3) {
        const vertex = positions.subarray(i, i + 3)
        const [vertexX, vertexY] = transform.project(vertex)
        const distance = Math.hypot(vertexX - x, vertexY - y)
        if (distance < minDistance && isInSlab(vertex)) {
          nearestVertex = vertex
          minDistance = distance
        }
      }
    }
    if (nearestVertex) onMessage({position: [...nearestVertex]})
  }

  const handleKey = (key, isPanning) => {
    if (ARROW_KEY_OFFSETS[key]) moveCamera(...ARROW_KEY_OFFSETS[key], isPanning)
    else if (KEY_ZOOM_FACTORS[key]) zoomCamera(KEY_ZOOM_FACTORS[key])
    else if (key === "0") resetCamera()
    else return false
    return true
  }
  const setLayerData = (name, bytes) => {
    layerData[name] = bytes
    requestRedraw()
  }
  const setScene = (newScene) => {
    if (newScene.camera) [homeCamera.azimuth, homeCamera.elevation] = newScene.camera
    if (newScene.rotation && newScene.rotation.count !== scene?.rotation.count) {
      const {angles} = newScene.rotation
      hasUserRotated = Boolean(angles)
      if (angles) [camera.azimuth, camera.elevation] = angles
    }
    if (!hasUserRotated) Object.assign(camera, {azimuth: homeCamera.azimuth, elevation: homeCamera.elevation})
    scene = newScene
    requestRedraw()
  }

  let previousPointerEvent, dragDistance
  container.onpointerdown = (event) => {
    previousPointerEvent = event
    dragDistance = 0
    container.setPointerCapture(event.pointerId)
  }
  container.onpointermove = (event) => {
    if (!previousPointerEvent || !event.buttons || !event.isPrimary) return
    const dx = event.clientX - previousPointerEvent.clientX
    const dy = event.clientY - previousPointerEvent.clientY
    previousPointerEvent = event
    dragDistance += Math.hypot(dx, dy)
    moveCamera(dx, dy, event.shiftKey || event.buttons > 1)
  }
  container.onpointerup = (event) => {
    if (previousPointerEvent && dragDistance < MAX_CLICK_MOVEMENT_PX && transform) pickVertex(event.offsetX, event.offsetY)
    previousPointerEvent = null
  }
  container.oncontextmenu = (event) => event.preventDefault()
  container.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return
    if (handleKey(event.key, event.shiftKey)) event.preventDefault()
  }
  container.addEventListener("wheel", (event) => {
    event.preventDefault()
    zoomCamera(Math.exp(-event.deltaY / 500))
  }, {passive: false})
  webglCanvas.addEventListener("webglcontextlost", (event) => event.preventDefault()) // allows a later restore
  webglCanvas.addEventListener("webglcontextrestored", () => {
    renderLayers = null
    requestRedraw()
  })
  new ResizeObserver(requestRedraw).observe(container)
  return {setScene, setLayerData, handleKey}
}
