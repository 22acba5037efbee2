// Uploads the concatenation of the selected files. The server requests each chunk, so it can abort at any point.
export function render({model, el}) {
  el.innerHTML = `<button class="button" type="button"></button><input type="file" multiple hidden><div class="drop" hidden></div>`
  const [button, fileInput, dropZone] = el.querySelectorAll("*")
  let content

  const startUpload = (fileList) => {
    const files = [...fileList]
    if (!files.length) return
    content = new Blob(files)
    model.send_msg({names: files.map(({name}) => name), sizes: files.map(({size}) => size)})
  }
  button.textContent = model.label
  button.onclick = () => fileInput.click()
  fileInput.ariaLabel = model.label
  fileInput.onchange = () => {
    startUpload(fileInput.files)
    fileInput.value = ""
  }
  // The server requests the byte range from `start` to `end`, or ends the upload with an `end` of 0.
  model.on("msg:custom", async ({start, end}) => {
    button.textContent = end ? `Sending ${Math.round((100 * start) / content.size)}%` : model.label
    if (end) model.send_msg({start, chunk: await content.slice(start, end).arrayBuffer()})
  })
  if (model.accepts_drops) {
    dropZone.textContent = "Drop a catalogue to open it"
    const hasFiles = (event) => event.dataTransfer.types.includes("Files")
    addEventListener("dragenter", (event) => (dropZone.hidden = !hasFiles(event)))
    dropZone.ondragleave = () => (dropZone.hidden = true)
    dropZone.ondragover = (event) => event.preventDefault()
    dropZone.ondrop = (event) => {
      event.preventDefault()
      dropZone.hidden = true
      startUpload(event.dataTransfer.files)
    }
  }
}
