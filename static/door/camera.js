// Reads QR codes from the back camera. The reader is loaded from our own server, when first needed.

const OLD_FORMATS = ["aztec", "data_matrix", "pdf417", "code_128", "code_39", "ean_13", "ean_8", "itf"];

const FRAME_MS = 100;
// A ticket that stays in view is one scan. It counts again once it has been away this long.
const AWAY_MS = 2000;

export async function startCamera(video, wasmUrl, onCode, onEnded) {
  if (!navigator.mediaDevices) throw new Error("The camera works only over HTTPS.");
  const reader = await import("../vendor/barcode-detector/ponyfill.js");
  await reader.prepareZXingModule({ overrides: { locateFile: () => wasmUrl }, fireImmediately: true });
  // Each kind more slows the reader, so they are looked for only where a show has tickets from another system.
  const others = document.querySelector("[data-old-barcodes]") ? OLD_FORMATS : [];
  const detector = new reader.BarcodeDetector({ formats: ["qr_code", ...others] });
  const stream = await navigator.mediaDevices.getUserMedia({ video: { facingMode: "environment", width: 1280 } });
  const [track] = stream.getVideoTracks();
  track.addEventListener("ended", onEnded);
  video.srcObject = stream;
  await video.play();
  const awake = navigator.wakeLock?.request().catch(() => null);
  watch(video, track, detector, onCode);
  return async () => {
    track.stop();
    (await awake)?.release();
  };
}

// Only the part of the picture that the page shows, so that no ticket is used up unseen.
async function codesShown(video, detector) {
  const { videoWidth, videoHeight, clientWidth, clientHeight } = video;
  const scale = Math.min(videoWidth / clientWidth, videoHeight / clientHeight);
  const [width, height] = [clientWidth * scale, clientHeight * scale];
  const part = await createImageBitmap(video, (videoWidth - width) / 2, (videoHeight - height) / 2, width, height);
  const found = await detector.detect(part).finally(() => part.close());
  return found.map((code) => code.rawValue);
}

async function watch(video, track, detector, onCode) {
  // Frames are counted, not the clock, so a slow phone or a slow answer does not make a ticket "away".
  const framesAway = new Map();
  while (track.readyState === "live") {
    const inView = await codesShown(video, detector).catch(() => []);
    for (const [code, frames] of framesAway) {
      if (inView.includes(code)) framesAway.set(code, 0);
      else if (frames * FRAME_MS >= AWAY_MS) framesAway.delete(code);
      else framesAway.set(code, frames + 1);
    }
    // With two tickets in view, no one could tell which the answer was for.
    if (inView.length === 1 && !framesAway.has(inView[0])) {
      framesAway.set(inView[0], 0);
      await onCode(inView[0]);
    }
    await new Promise((resolve) => setTimeout(resolve, FRAME_MS));
  }
}
