// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
// The style sheets.
#pragma once

#include <string_view>

namespace hawser::report {

inline constexpr std::string_view style = R"(
:root { color-scheme: light dark; --page: #f3f5f8; --card: #fff; --ink: #18212e; --soft: #586577;
  --rule: #e0e5ec; --hawser: #1f6fd6; --stock: #c9741a; --mixed: #8a5cc9;
  --pass: #17753f; --fail: #c22d2d; --interrupted: #8a6300; --alarm: #fdf1f1 }
@media (prefers-color-scheme: dark) {
  :root { --page: #0e131a; --card: #171e28; --ink: #e4e9f0; --soft: #98a5b6;
    --rule: #2a3442; --hawser: #5ea3fa; --stock: #eba24f; --mixed: #b794ee;
    --pass: #55c787; --fail: #ff8080; --interrupted: #e3bd52; --alarm: #2a1b20 } }
* { box-sizing: border-box; margin: 0 }
body { max-width: 64rem; margin: auto; padding: 2.5rem 1.25rem; background: var(--page);
  color: var(--ink); font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere;
  font-variant-numeric: tabular-nums }
h1 { font-size: 1.9rem; line-height: 1.2 }
h2 { font-size: 1.25rem; line-height: 1.25 }
h3 { font-size: 1rem }
h4 { font-size: .85rem; padding-top: .6rem }
p, dt, code { color: var(--soft); font-size: .85rem }
code, pre { font: .78rem/1.5 ui-monospace, monospace }
.brand { color: var(--hawser); font-weight: 700; letter-spacing: .1em; text-transform: uppercase }
nav, section { margin-top: 1.25rem; background: var(--card); border: 1px solid var(--rule);
  border-radius: 12px }
section { padding: 1.5rem }
section > * + * { margin-top: 1.6rem }
nav a { display: block; padding: .7rem 1.5rem; color: inherit; text-decoration: none }
nav a + a { border-top: 1px solid var(--rule) }
nav a:hover b { text-decoration: underline }
.badge { float: right; margin-left: .6rem; padding: .15rem .7rem; border-radius: 1rem; color: var(--card);
  font-size: .75rem; font-weight: 700; text-transform: uppercase }
.pass { background: var(--pass) }
.fail { background: var(--fail) }
.interrupted { background: var(--interrupted) }
.problem { padding: .9rem 1rem; border-left: 4px solid var(--fail); border-radius: 6px;
  background: var(--alarm) }
.problem h3 { color: var(--fail) }
.problem p { color: inherit; font-size: .95rem }
pre { margin-top: .5rem; max-height: 22rem; overflow: auto }
dl { display: grid; grid-template-columns: repeat(auto-fit, minmax(8rem, 1fr)); gap: .6rem }
.tiles div { padding: .65rem .7rem; border-radius: 8px; background: var(--page) }
.tiles dt { font-size: .8rem }
.tiles dd { font-size: 1.4rem; font-weight: 650 }
.settings { grid-template-columns: repeat(auto-fill, minmax(13rem, 1fr)) }
figcaption, summary + * { margin-bottom: .6rem }
.pair { display: grid; grid-template-columns: 1fr 1fr; gap: 1.6rem 3rem }
.row { display: grid; grid-template-columns: 13rem minmax(0, 1fr) 10.5rem; column-gap: 1rem;
  align-items: center; font-size: .85rem }
.row b { font-weight: 500; text-align: right }
h4 ~ .row span { color: var(--soft) }
.shares .row { grid-template-columns: 7.5rem minmax(0, 1fr) 4.5rem; column-gap: .5rem }
svg { display: block; width: 100%; height: 24px; overflow: visible }
.row svg { grid-column: 2 }
text { fill: var(--soft); font-size: 11px; text-anchor: end }
.axis text { text-anchor: middle }
.hawser { color: var(--hawser) }
.stock { color: var(--stock) }
.mixed { color: var(--mixed) }
line, circle { stroke: currentColor }
.grid { stroke: var(--rule) }
.base { stroke: var(--soft) }
.bar { stroke-width: 13 }
.worse { opacity: .45 }
.whisker { stroke: var(--ink); stroke-width: 1.2 }
.span { stroke-width: 3; opacity: .5 }
.stem { stroke-width: 1.5; opacity: .4 }
.dot { fill: currentColor }
.ring { fill: var(--card); stroke-width: 2 }
.stuck { color: var(--fail) }
.stuck .stem { stroke-dasharray: 5 4; opacity: 1 }
.timeline { padding: .8rem .8rem 0 3.4rem }
.timeline svg:first-child { height: 190px }
.scroll { overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-size: .8rem; white-space: nowrap }
th, td { padding: .3rem .5rem; border-bottom: 1px solid var(--rule); text-align: right }
th { font-weight: 500 }
tr:first-child { color: var(--soft) }
th:first-child { padding-left: 0; text-align: left }
summary { color: var(--hawser); cursor: pointer }
summary + * { margin-top: .6rem }
details + details { margin-top: .5rem }
@media (max-width: 46rem) {
  body { padding: 1.5rem .6rem }
  h1 { font-size: 1.5rem }
  section, nav a { padding: .9rem }
  .pair { grid-template-columns: 1fr }
  .plot .row { grid-template-columns: 1fr auto; margin-bottom: .35rem }
  .plot .row svg { grid-area: 2 / 1 / 3 / 3; width: calc(100% - 2rem); height: 20px; margin: auto } }
)";

// For a chart in a file of its own.
inline constexpr std::string_view file_style = R"(
rect { fill: #fff }
text { fill: #18212e; font: 11px sans-serif }
.title { font-size: 14px }
.title, .middle { text-anchor: middle }
.end { text-anchor: end }
.hawser { color: #1f6fd6 }
.stock { color: #c9741a }
.grid { stroke: #e0e5ec }
.floor { stroke: #586577; stroke-dasharray: 2 3 }
.curve { stroke: currentColor; stroke-width: 2 }
.dashed .curve { stroke-dasharray: 6 4 }
.dot { fill: currentColor }
)";

} // namespace hawser::report
