// Copies the view of `source` to `target`, at the same aspect ratio, where one is the map and the other its side plot.
// The map owns the view: its ranges are copied to the side plot, and only a gesture is copied back.
// No callback may listen to the side plot's ranges, or rounding errors would pass between the plots forever.
export default function ({source, target, targetIsMap}) {
  const hasSize = (plot) => !plot.properties.inner_width.is_unset && plot.inner_width > 0 && plot.inner_height > 0
  if (!hasSize(source) || !hasSize(target)) return
  const sizeRatios = {x_range: target.inner_width / source.inner_width, y_range: target.inner_height / source.inner_height}
  // The side plot contains the map's whole view, and the two match along one axis.
  const matchedRatio = (targetIsMap ? Math.max : Math.min)(...Object.values(sizeRatios))
  for (const [range, sizeRatio] of Object.entries(sizeRatios)) {
    const {start, end} = source[range]
    const center = (start + end) / 2
    const halfSpan = ((end - start) / 2) * (sizeRatio / matchedRatio)
    target[range].setv({start: center - halfSpan, end: center + halfSpan}, {sync: targetIsMap})
  }
}
