// Ties the plot by role, the moment and the flame graph together.
/* global Flame, RolePlot, momentText, readLiveData, treeAt, treeOfChange, element, sizeText */
/* exported showLiveMemory, showLiveDifference */

function rolesIn(section) {
  return [...section.querySelectorAll("[data-role]")].map((key) => ({
    name: key.dataset.role,
    label: key.querySelector("span").textContent,
  }));
}

function showLiveMemory(section) {
  const data = readLiveData(section.querySelector(".live-data"));
  const buttons = [...section.querySelectorAll("[data-moment]")];
  const figure = section.querySelector(".by-role");
  const plot = figure && new RolePlot(figure, data, rolesIn(section), choose);
  let moment;
  const flame = new Flame(section, (view) => treeAt(data, moment, view), false);

  function choose(index) {
    moment = data.moments[index];
    buttons.forEach((button) =>
      button.setAttribute("aria-pressed", Number(button.dataset.moment) === index),
    );
    const named = buttons.findLast((button) => button.ariaPressed === "true");
    const when =
      !named || !figure
        ? ""
        : named.matches(".of-failure")
          ? " at the failure"
          : " at the tensors' peak";
    const title = section.querySelector(".moment .figure-title");
    title.replaceChildren(
      `${sizeText(moment.total)} live${when} `,
      element("span", "", momentText(moment)),
    );
    if (plot) plot.mark(index);
    flame.showRoles(moment.byRole);
    flame.update();
  }

  buttons.forEach((button) =>
    button.addEventListener("click", () => choose(Number(button.dataset.moment))),
  );
  buttons.at(-1).click();
}

function showLiveDifference(section) {
  const sides = [...section.querySelectorAll(".live-data")].map(readLiveData);
  const [before, after] = sides.map((data) => data.moments[0].byRole);
  const flame = new Flame(section, (view) => treeOfChange(sides, view), true);
  flame.showRoles(
    rolesIn(section).map((_, role) => (after[role] || 0) - (before[role] || 0) || undefined),
  );
  flame.update();
}
