// Runs before the first paint, so that the sidebar never jumps.
document.documentElement.style.setProperty("--sidebar", `${localStorage.getItem("sidebar-width") ?? 252}px`);
document.documentElement.classList.toggle("sidebar-hidden", localStorage.getItem("sidebar-hidden") === "true");
