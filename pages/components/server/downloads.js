// Fetches a download and saves it. The notice is outside Streamlit's page, so that it outlasts a rerun.

const startedUrls = (window.linregDownloads ??= new Set());

function showNotice(role, textContent) {
  const container = document.querySelector(".notices") ?? Object.assign(document.createElement("div"), { className: "notices" });
  document.body.append(container);
  return container.appendChild(Object.assign(document.createElement("p"), { role, textContent }));
}

async function saveFile({ url, name }) {
  const progressNotice = showNotice("status", `Preparing ${name}…`);
  try {
    const response = await fetch(url, { method: "POST" });
    if (!response.ok) throw new Error(response.statusText);
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  } catch {
    const errorNotice = showNotice("alert", `${name} could not be downloaded. Press the button again.`);
    setTimeout(() => errorNotice.remove(), 15_000);
  } finally {
    progressNotice.remove();
  }
}

export default function startDownload({ data }) {
  if (startedUrls.has(data.url)) return;
  startedUrls.add(data.url);
  saveFile(data);
}
