// The script adds what moves, and draws what the program holds. All else shows without it.
/* global makeSortable, makeTabs, explore, steerTimeline, hideTip */
/* global keepInView, showLiveMemory, showLiveDifference */

document.documentElement.classList.add("scripted");
document.querySelectorAll("table.sortable").forEach(makeSortable);
document.querySelectorAll(".scroller > table").forEach(keepInView);
document.querySelectorAll("[role=tablist]").forEach(makeTabs);
document.querySelectorAll("figure.explorable").forEach(explore);
document.querySelectorAll("figure.timeline").forEach(steerTimeline);
document.querySelectorAll(".live-memory").forEach(showLiveMemory);
document.querySelectorAll(".live-difference").forEach(showLiveDifference);
window.addEventListener("wheel", hideTip, { passive: true });
window.addEventListener("touchmove", hideTip, { passive: true });
