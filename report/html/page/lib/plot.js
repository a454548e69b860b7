// A canvas over the shared time axis: ticks, gaps, the cursor, and zoom by mouse, touch or keys.

const AXIS_HEIGHT = 22;

// A subclass has `paint(context)`, and `tip(time, y)` to say what is under the pointer.
class Plot {
  constructor(timeline, label, height) {
    Object.assign(this, { timeline, left: 66, top: 8, anchor: null });
    this.canvas = el("canvas", { role: "img", ariaLabel: label });
    this.cursor = el(".cursor", { hidden: true });
    this.selection = el(".selection", { hidden: true });
    this.element = el(".plot", { tabIndex: 0 }, this.canvas, this.selection, this.cursor);
    this.resize(height);
    this.listen();
  }

  resize(height) {
    this.bottom = this.top + height;
    this.element.style.height = `${this.bottom + AXIS_HEIGHT}px`;
  }

  listen() {
    const { timeline, element } = this;
    const whileShown = (action) => () => element.offsetWidth && action();
    const redraw = whileShown(() => this.draw());
    new ResizeObserver(redraw).observe(element);
    timeline.addEventListener("zoom", redraw);
    timeline.addEventListener(
      "cursor",
      whileShown(() => this.onCursor()),
    );
    element.onpointerdown = (event) => this.onPress(event);
    element.onpointermove = (event) => this.onMove(event);
    element.onpointerup = (event) => this.onRelease(event);
    element.onpointerleave =
      element.onpointercancel =
      element.onblur =
        (event) => this.onLeave(event);
    element.ondblclick = () => timeline.reset();
    element.onkeydown = (event) => this.onKey(event);
    element.onwheel = (event) => {
      if (!event.ctrlKey) return;
      event.preventDefault();
      timeline.scale(event.deltaY > 0 ? 1.25 : 0.8, this.timeOf(event));
    };
  }

  x(time) {
    const { from, to } = this.timeline;
    return this.left + ((time - from) / (to - from)) * (this.right - this.left);
  }

  timeOf(event) {
    const { from, to } = this.timeline;
    const x = event.clientX - this.element.getBoundingClientRect().left;
    return from + clamp((x - this.left) / (this.right - this.left), 0, 1 - 1e-9) * (to - from);
  }

  onPress(event) {
    if (event.button !== 0) return;
    this.anchor = this.timeOf(event);
    this.element.setPointerCapture(event.pointerId);
    this.onMove(event);
  }

  onMove(event) {
    const time = this.timeOf(event);
    this.timeline.point(time);
    showTip(event, this.tip(time, event.clientY - this.element.getBoundingClientRect().top));
    if (this.anchor === null) return;
    this.selection.hidden = false;
    this.selection.style.left = `${this.x(Math.min(time, this.anchor))}px`;
    this.selection.style.width = `${Math.abs(this.x(time) - this.x(this.anchor))}px`;
  }

  onRelease(event) {
    const [time, anchor] = [this.timeOf(event), this.anchor];
    this.anchor = null;
    this.selection.hidden = true;
    if (anchor === null || Math.abs(this.x(time) - this.x(anchor)) < 6) return;
    this.timeline.zoom(Math.min(time, anchor), Math.max(time, anchor));
    this.onMove(event);
  }

  onLeave(event) {
    // A finger leaves as it lifts, and its reading should stay.
    if (event.type === "pointerleave" && event.pointerType === "touch") return;
    if (
      event.type === "blur" &&
      this.timeline.cursor !== null &&
      document.querySelector(".plot:hover")
    )
      return;
    this.anchor = null;
    this.selection.hidden = true;
    this.timeline.point(null);
    hideTip();
  }

  onKey(event) {
    const { timeline } = this;
    const action = {
      "+": () => timeline.scale(0.5),
      "-": () => timeline.scale(2),
      ArrowLeft: () => timeline.pan(-0.25),
      ArrowRight: () => timeline.pan(0.25),
      Escape: () => timeline.reset(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  }

  onCursor() {
    this.cursor.hidden = this.timeline.cursor === null;
    this.cursor.style.left = `${this.x(this.timeline.cursor)}px`;
  }

  draw() {
    const { canvas, element } = this;
    canvas.width = element.offsetWidth * devicePixelRatio;
    canvas.height = element.offsetHeight * devicePixelRatio;
    this.right = element.offsetWidth - 6;
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `11px ${getComputedStyle(element).fontFamily}`;
    this.paint(context);
    this.drawTicks(context);
    this.drawGaps(context);
  }

  drawTicks(context) {
    context.textAlign = "center";
    context.textBaseline = "alphabetic";
    for (const [time, label] of this.timeline.ticks((this.right - this.left) / 70)) {
      const x = this.x(time),
        half = context.measureText(label).width / 2;
      context.fillStyle = colour("rule");
      context.fillRect(Math.round(x), this.bottom, 1, 5);
      context.fillStyle = colour("quiet");
      context.fillText(label, Math.min(x, this.right + 6 - half), this.bottom + 17);
    }
  }

  // Beside the plot, at a height.
  drawLabel(context, label, y) {
    context.fillStyle = colour("quiet");
    context.textAlign = "right";
    context.textBaseline = "middle";
    context.fillText(label, this.left - 7, y, this.left - 8);
  }

  // Paints only between the left and the right edge.
  clipped(context, paint) {
    context.save();
    context.beginPath();
    context.rect(this.left, 0, this.right - this.left, this.bottom + AXIS_HEIGHT);
    context.clip();
    paint();
    context.restore();
  }

  hatch(context) {
    const tile = el("canvas", { width: 6, height: 6 }),
      pen = tile.getContext("2d");
    pen.fillStyle = colour("card");
    pen.fillRect(0, 0, 6, 6);
    pen.fillStyle = colour("hatch");
    for (let i = 0; i < 6; i++) pen.fillRect(i, 5 - i, 1, 1);
    return context.createPattern(tile, "repeat");
  }

  // A gap too narrow to see gets a mark on the axis, and hides no data.
  drawGaps(context) {
    const hatch = this.hatch(context),
      mark = colour("quiet");
    this.clipped(context, () => {
      for (const gap of this.timeline.recording.gaps) {
        const x = this.x(gap.start_ns),
          width = this.x(gap.end_ns) - x;
        context.fillStyle = width < 1 ? mark : hatch;
        if (width < 1) context.fillRect(x - 1, this.bottom - 4, 2, 4);
        else context.fillRect(x, this.top - 1, width, this.bottom - this.top + 2);
      }
    });
  }

  // Tints the time axis wherever `partial(position)` holds. A strip would pass for a line at 0.
  drawCoverage(context, points, partial) {
    context.fillStyle = colour("tint");
    context.beginPath();
    for (const [index, point] of points) {
      const x = this.x(point.start_ns);
      if (partial(index))
        context.rect(x, this.bottom + 3, Math.max(this.x(point.end_ns) - x, 1), AXIS_HEIGHT);
    }
    context.fill();
  }
}
