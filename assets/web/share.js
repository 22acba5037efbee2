// The share popover, appended to template.js. An element with `data-query` copies the URL with that query.
const BROWSER_KEY_NAME = "ridgeci-share-key"
const FEEDBACK_DURATION_MS = 2500

// Return the secret that identifies this browser as the owner of its shares.
function getBrowserKey() {
  const newKey = crypto.getRandomValues(new Uint32Array(4)).join("-")
  try {
    localStorage[BROWSER_KEY_NAME] ??= newKey
    return localStorage[BROWSER_KEY_NAME]
  } catch {
    return newKey // storage is blocked, so the key lasts as long as the page
  }
}

export function render({model, el}) {
  mountTemplate({model, el})
  const [menuButton, popover] = el.children
  const toUrl = ({dataset}) => new URL(`?${dataset.query}`, location).href
  let displayedUrl

  const copyLink = async (button) => {
    try {
      await navigator.clipboard.writeText(toUrl(button))
    } catch {
      return false // the clipboard requires HTTPS or localhost
    }
    button.dataset.copied = ""
    setTimeout(() => delete button.dataset.copied, FEEDBACK_DURATION_MS)
    return true
  }
  // Fill the link's text box. A new link is also selected and copied.
  const showLink = () => {
    const linkInput = el.querySelector("#link")
    const url = linkInput && toUrl(linkInput.nextElementSibling)
    if (linkInput) linkInput.value = url
    if (url && url !== displayedUrl) {
      linkInput.focus()
      linkInput.select()
      copyLink(linkInput.nextElementSibling)
    }
    displayedUrl = url
  }
  popover.addEventListener("beforetoggle", ({newState}) => {
    if (newState === "open") {
      const {bottom, right} = menuButton.getBoundingClientRect()
      el.style.setProperty("--top", `${bottom + 4}px`)
      el.style.setProperty("--right", `${innerWidth - right}px`)
      el.querySelector("form").reset()
    }
    model.send_msg({toggled: true})
  })
  popover.addEventListener("toggle", ({newState}) => {
    if (newState === "open") el.querySelector("#title").select()
  })
  popover.addEventListener("submit", (event) => {
    event.preventDefault()
    model.send_msg({share: el.querySelector("#title").value})
  })
  popover.addEventListener("click", async ({target}) => {
    const button = target.closest("[data-query]")
    if (button && !(await copyLink(button))) prompt("Copy this link:", toUrl(button))
  })
  model.on("html", showLink)
  model.send_msg({browser_key: getBrowserKey()})
}
