// The page is complete without the script, which only adds what moves.
/* global makeSortable, makeTabs, explore, steerTimeline, hideTip */

document.documentElement.classList.add("scripted");
document.querySelectorAll("table.sortable").forEach(makeSortable);
document.querySelectorAll("[role=tablist]").forEach(makeTabs);
document.querySelectorAll("figure.explorable").forEach(explore);
document.querySelectorAll("figure.timeline").forEach(steerTimeline);
window.addEventListener("wheel", hideTip, { passive: true });
window.addEventListener("touchmove", hideTip, { passive: true });
