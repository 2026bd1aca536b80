// Runs before the first paint, so that the sidebar and a task's panel never jump.
document.documentElement.style.setProperty("--sidebar", `${localStorage.getItem("sidebar-width") ?? 252}px`);
document.documentElement.classList.toggle("sidebar-hidden", localStorage.getItem("sidebar-hidden") === "true");
if (localStorage.getItem("side-share")) document.documentElement.style.setProperty("--side", `${localStorage.getItem("side-share")}%`);
