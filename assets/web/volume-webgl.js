// The WebGL renderer of the 3-D view's markers, lines and translucent surfaces.
// `encode_layer` in plots/volume.py defines the buffers' format. A NaN position separates two polylines.
const UNCLIPPED_HALF_THICKNESS = 9 // in scene units: a slab that contains the whole box
const NORMAL_SMOOTHING_PASSES = 3

// View coordinates are device pixels from the canvas's center, and a depth in scene units that grows toward the viewer.
const SHADER_PRELUDE = `#version 300 es
  precision highp float;
  uniform mat3 rotation;
  uniform vec2 canvasSize, translation;
  uniform float scale, width, dash, halfThickness;
  uniform vec4 color, plane;
  uniform vec3 backgroundColor, textColor;
  const vec4 CULLED = vec4(2, 2, 2, 1);
  vec3 toView(vec3 point) {
    vec3 rotated = rotation * point;
    return vec3(rotated.xy * scale + translation, rotated.z);
  }
  vec4 toClip(vec3 viewPoint) { return vec4(2. * viewPoint.xy / canvasSize, -viewPoint.z / 50., 1); }
  float getDepthCue(float z) { return smoothstep(-0.7, 0.4, z); }
  float getPlaneDistance(vec3 point) { return dot(plane.xyz, point) - plane.w; }
`
const SHADER_SOURCES = {
  dots: {
    vertex: `
      layout(location = 0) in vec3 position;
      out float depth;
      void main() {
        vec3 viewPoint = toView(position);
        depth = viewPoint.z;
        gl_Position = abs(getPlaneDistance(position)) > halfThickness ? CULLED : toClip(viewPoint);
        gl_PointSize = width + 1.;
      }`,
    fragment: `
      in float depth;
      out vec4 fragmentColor;
      void main() {
        float edgeDistance = width / 2. + 0.5 - length(gl_PointCoord - 0.5) * (width + 1.);
        float coverage = clamp(edgeDistance, 0., 1.);
        if (dash > 0.) coverage *= clamp(width / 6. + 1. - edgeDistance, 0., 1.);  // a hollow marker
        fragmentColor = vec4(color.rgb, 1) * color.a * coverage * (color.a < 1. ? mix(0.4, 1., getDepthCue(depth)) : 1.);
      }`,
  },
  // Each segment is one instance of a quad. The w component of an endpoint is its arc length.
  line: {
    vertex: `
      layout(location = 0) in vec4 start;
      layout(location = 1) in vec4 end;
      out vec2 localPosition;
      out float segmentLength, depth, arcLength;
      void main() {
        vec3 viewStart = toView(start.xyz), viewEnd = toView(end.xyz);
        segmentLength = distance(viewStart.xy, viewEnd.xy);
        vec2 tangent = segmentLength > 1e-4 ? (viewEnd.xy - viewStart.xy) / segmentLength : vec2(1, 0);
        bool isEnd = gl_VertexID > 1;
        float radius = width / 2. + 0.5;
        localPosition = vec2(isEnd ? segmentLength + radius : -radius, gl_VertexID % 2 == 0 ? radius : -radius);
        depth = isEnd ? viewEnd.z : viewStart.z;
        arcLength = start.w + (end.w - start.w) * localPosition.x / max(segmentLength, 1.);
        vec2 corner = viewStart.xy + tangent * localPosition.x + vec2(-tangent.y, tangent.x) * localPosition.y;
        gl_Position = abs(getPlaneDistance(start.xyz)) > halfThickness ? CULLED : toClip(vec3(corner, depth));
      }`,
    fragment: `
      in vec2 localPosition;
      in float segmentLength, depth, arcLength;
      out vec4 fragmentColor;
      void main() {
        float segmentDistance = length(localPosition - vec2(clamp(localPosition.x, 0., segmentLength), 0));
        float coverage = clamp(width / 2. + 0.5 - segmentDistance, 0., 1.);
        if (coverage == 0. || (dash > 0. && fract(arcLength * scale / dash) > 0.6)) discard;
        fragmentColor = vec4(mix(backgroundColor, color.rgb, color.a * mix(0.55, 1., getDepthCue(depth))), 1) * coverage;
      }`,
  },
  surface: {
    vertex: `
      layout(location = 0) in vec3 position;
      layout(location = 1) in vec3 vertexNormal;
      out vec3 viewNormal;
      out float depth, planeDistance;
      void main() {
        vec3 viewPoint = toView(position);
        depth = viewPoint.z;
        viewNormal = rotation * vertexNormal;
        planeDistance = getPlaneDistance(position);
        gl_Position = toClip(viewPoint);
      }`,
    fragment: `
      in vec3 viewNormal;
      in float depth, planeDistance;
      out vec4 fragmentColor;
      void main() {
        if (abs(planeDistance) > halfThickness) discard;
        vec3 normal = normalize(viewNormal + vec3(0, 0, 1e-9));
        normal *= normal.z < 0. ? -1. : 1.;
        float diffuse = max(dot(normal, vec3(-0.42, 0.66, 0.62)), 0.);
        float rim = pow(1. - normal.z, 2.);
        vec3 shadedColor = mix(color.rgb * mix(0.6, 1.15, diffuse), vec3(1), 0.55 * pow(diffuse, 14.));
        fragmentColor = vec4(min(shadedColor, 1.), 1) * min(color.a * (0.62 + 1.3 * rim) * mix(0.55, 1., getDepthCue(depth)), 1.);
        // Outline the intersection with the plane, unless the view is clipped to a slab.
        float outline = 1. - smoothstep(0.3, 1.1, abs(planeDistance) / max(fwidth(planeDistance), 1e-7) / width);
        fragmentColor = mix(fragmentColor, vec4(textColor, 1), halfThickness < 1. ? 0. : 0.5 * outline);
      }`,
  },
}

const hexToRgb = (hex) => [1, 3, 5].map((offset) => parseInt(hex.slice(offset, offset + 2), 16) / 255)

// Return the flat coordinates in the buffer `bytes` of a layer of type `kind`.
function decodePositions(bytes, kind) {
  return kind === "surface" ? new Float32Array(bytes, 4, 3 * new Uint32Array(bytes)[0]) : new Float32Array(bytes)
}

// Return eight numbers for each segment of the polylines: the position and the arc length of both endpoints.
function buildSegments(positions) {
  const segments = new Float32Array((8 * positions.length) / 3)
  let segmentCount = 0
  let arcLength = 0
  for (let i = 0; i + 5 < positions.length; i += 3) {
    const [x0, y0, z0, x1, y1, z1] = positions.subarray(i, i + 6)
    const length = Math.hypot(x1 - x0, y1 - y0, z1 - z0)
    if (Number.isNaN(length)) continue
    segments.set([x0, y0, z0, arcLength, x1, y1, z1, arcLength + length], 8 * segmentCount)
    arcLength += length
    segmentCount++
  }
  return segments.subarray(0, 8 * segmentCount)
}

// Return unit vertex normals, smoothed over neighboring vertices so that the triangles are not visible.
function computeNormals(positions, indices) {
  let normals = new Float32Array(positions.length)
  for (let pass = 0; pass <= NORMAL_SMOOTHING_PASSES; pass++) {
    const previous = normals
    normals = new Float32Array(positions.length)
    for (let offset = 0; offset < indices.length; offset += 3) {
      const a = 3 * indices[offset], b = 3 * indices[offset + 1], c = 3 * indices[offset + 2]
      for (let k = 0; k < 3; k++) {
        const i = (k + 1) % 3, j = (k + 2) % 3
        // The first pass sums the triangles' cross products, and each later one averages the previous normals.
        const contribution = pass === 0
          ? (positions[b + i] - positions[a + i]) * (positions[c + j] - positions[a + j]) -
            (positions[b + j] - positions[a + j]) * (positions[c + i] - positions[a + i])
          : (previous[a + k] + previous[b + k] + previous[c + k]) / 18
        normals[a + k] += contribution
        normals[b + k] += contribution
        normals[c + k] += contribution
      }
    }
  }
  for (let i = 0; i < normals.length; i += 3) {
    const length = Math.hypot(normals[i], normals[i + 1], normals[i + 2]) || 1
    for (let k = 0; k < 3; k++) normals[i + k] /= length
  }
  return normals
}

function compileProgram(gl, {vertex, fragment}) {
  const program = gl.createProgram()
  for (const [shaderType, source] of [[gl.VERTEX_SHADER, vertex], [gl.FRAGMENT_SHADER, fragment]]) {
    const shader = gl.createShader(shaderType)
    gl.shaderSource(shader, SHADER_PRELUDE + source)
    gl.compileShader(shader)
    gl.attachShader(program, shader)
  }
  gl.linkProgram(program)
  return program
}

// Upload the buffer `bytes` of a layer of type `kind`, and return an object that draws or deletes its GPU copy.
function uploadGeometry(gl, bytes, kind) {
  const vertexArray = gl.createVertexArray()
  const buffers = []
  const addBuffer = (values, target = gl.ARRAY_BUFFER) => {
    const buffer = gl.createBuffer()
    buffers.push(buffer)
    gl.bindBuffer(target, buffer)
    gl.bufferData(target, values, gl.STATIC_DRAW)
  }
  const bindAttribute = (index, size, stride = 0, offset = 0) => {
    gl.enableVertexAttribArray(index)
    gl.vertexAttribPointer(index, size, gl.FLOAT, false, stride, offset)
    gl.vertexAttribDivisor(index, kind === "line" ? 1 : 0)
  }
  const positions = decodePositions(bytes, kind)
  let issueDrawCall
  gl.bindVertexArray(vertexArray)
  if (kind === "dots") {
    addBuffer(positions)
    bindAttribute(0, 3)
    issueDrawCall = () => gl.drawArrays(gl.POINTS, 0, positions.length / 3)
  } else if (kind === "line") {
    const segments = buildSegments(positions)
    const segmentCount = segments.length / 8
    addBuffer(segments)
    bindAttribute(0, 4, 32)
    bindAttribute(1, 4, 32, 16)
    issueDrawCall = () => gl.drawArraysInstanced(gl.TRIANGLE_STRIP, 0, 4, segmentCount)
  } else {
    const indices = new Uint32Array(bytes, 4 + positions.byteLength)
    addBuffer(positions)
    bindAttribute(0, 3)
    addBuffer(computeNormals(positions, indices))
    bindAttribute(1, 3)
    addBuffer(indices, gl.ELEMENT_ARRAY_BUFFER)
    issueDrawCall = () => gl.drawElements(gl.TRIANGLES, indices.length, gl.UNSIGNED_INT, 0)
  }
  return {
    bytes,
    drawPrimitives() {
      gl.bindVertexArray(vertexArray)
      issueDrawCall()
    },
    deleteBuffers() {
      for (const buffer of buffers) gl.deleteBuffer(buffer)
      gl.deleteVertexArray(vertexArray)
    },
  }
}

// Compile the shaders, and return a function that draws the layers of a scene and returns the names of those with data.
// A layer's buffer is uploaded again only if it has been replaced.
function createLayerRenderer(gl) {
  const programs = Object.fromEntries(Object.entries(SHADER_SOURCES).map(([kind, sources]) => [kind, compileProgram(gl, sources)]))
  const geometries = {}
  return (scene, layerData, {rotation, scale, translation}, pixelRatio) => {
    const canvasSize = [gl.canvas.width, gl.canvas.height]
    gl.viewport(0, 0, ...canvasSize)
    gl.enable(gl.BLEND)
    gl.blendFunc(gl.ONE, gl.ONE_MINUS_SRC_ALPHA)
    gl.clear(gl.COLOR_BUFFER_BIT)
    const layers = scene.layers.filter(({name}) => layerData[name]?.byteLength)
    for (const {name, kind, color, opacity, width, dash} of layers) {
      if (geometries[name]?.bytes !== layerData[name]) {
        geometries[name]?.deleteBuffers()
        geometries[name] = uploadGeometry(gl, layerData[name], kind)
      }
      const uniforms = {
        canvasSize,
        translation: translation.map((component) => component * pixelRatio),
        scale: [scale * pixelRatio],
        width: [width * pixelRatio],
        dash: [dash * pixelRatio],
        color: [...hexToRgb(color), opacity],
        plane: scene.plane?.equation ?? [0, 0, 0, 1],
        halfThickness: [scene.plane?.halfThickness ?? UNCLIPPED_HALF_THICKNESS],
        backgroundColor: hexToRgb(scene.colors.background),
        textColor: hexToRgb(scene.colors.text),
      }
      const program = programs[kind]
      gl.useProgram(program)
      gl.uniformMatrix3fv(gl.getUniformLocation(program, "rotation"), true, rotation.flat())
      for (const [uniformName, values] of Object.entries(uniforms)) {
        gl[`uniform${values.length}fv`](gl.getUniformLocation(program, uniformName), values)
      }
      geometries[name].drawPrimitives()
    }
    return layers.map(({name}) => name)
  }
}
