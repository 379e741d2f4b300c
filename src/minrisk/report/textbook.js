// The slider shows one of the rules that were solved beforehand.

const slider = document.getElementById("prior");

function showFrame() {
  const frames = [...document.querySelectorAll("#textbook .frame")];
  frames.forEach((frame, place) => (frame.hidden = place !== slider.valueAsNumber));
  slider.setAttribute("aria-valuetext", frames[slider.valueAsNumber].querySelector(".priors").textContent);
}

slider.addEventListener("input", showFrame);
addEventListener("pageshow", showFrame);
