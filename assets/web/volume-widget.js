// Binds the 3-D view to its Panel model. This file is appended to volume.js. The camera's state stays in the browser.
export function render({model, el}) {
  el.innerHTML = `<div class="volume" aria-describedby="how"></div><small id="how"></small>`
  const [container, helpLabel] = el.children
  const view = createVolumeView(container, (message) => model.send_msg(message))
  helpLabel.textContent = model.help_text
  for (const name of model.layer_names) {
    const updateLayer = () => view.setLayerData(name, model[name])
    model.on(name, updateLayer)
    updateLayer()
  }
  model.on("scene", () => view.setScene(model.scene))
  model.on("msg:custom", (key) => view.handleKey(key))
  view.setScene(model.scene)
}
