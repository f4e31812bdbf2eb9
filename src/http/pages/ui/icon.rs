//! Line icons on a 24-unit grid. They are decoration: the text beside each says what it means.

use askama::filters::Safe;

pub fn icon(name: &str) -> Safe<String> {
    let path = match name {
        "alert" => "M12 4 2.5 20h19zM12 10v4.5M12 17.3v.2",
        "bell" => "M6 17v-6a6 6 0 0 1 12 0v6l1.5 1.5h-15zM10.5 21.5h3",
        "branch" => {
            "M7 3.5v12M7 15.5a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM17 4a2.5 2.5 0 1 0 0 5 2.5 2.5 0 0 0 0-5zM17 9c0 5-3 8.5-7.5 9"
        }
        "chart" => "M5 20v-7M12 20V4M19 20V9",
        "check" => "m5 12.5 4.5 4.5L19 7.5",
        "clock" => "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17zM12 7.5V12l3 2",
        "edit" => "M4 20l1-4.5L16.5 4 20 7.5 8.5 19zM14 6.5l3.5 3.5",
        "home" => "M4 11l8-7 8 7v9h-5.5v-6h-5v6H4z",
        "service" => "M12 3 4 7.5v9L12 21l8-4.5v-9zM4 7.5l8 4.5 8-4.5M12 12v9",
        "inbox" => "M3.5 13 6 5h12l2.5 8v6h-17zM3.5 13H9l1 2.5h4l1-2.5h5.5",
        "key" => "M8 12a4 4 0 1 0 0 8 4 4 0 0 0 0-8zM11 13l9-9M16.5 7.5l3 3",
        "menu" => "M4 7h16M4 12h16M4 17h16",
        "out" => "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
        "plug" => "M9 3v5M15 3v5M6.5 8h11v4a5.5 5.5 0 0 1-11 0zM12 17.5V21",
        "plus" => "M12 5v14M5 12h14",
        "pulse" => "M3 12h4l2.5-6.5 5 13L17 12h4",
        "search" => "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13zM15.5 15.5 20 20",
        "shield" => "M12 3 5 6v6c0 4 2.8 7.2 7 9 4.2-1.8 7-5 7-9V6zM9 12l2 2 4-4",
        "team" => {
            "M9 5a3 3 0 1 0 0 6 3 3 0 0 0 0-6zM3 19c0-3 2.5-5 6-5s6 2 6 5M16 5.2a3 3 0 0 1 0 5.6M18 14.5c1.8.8 3 2.4 3 4.5"
        }
        "topics" => "M4 6h9M17 6h3M4 12h4M12 12h8M4 18h11M19 18h1",
        "user" => "M4 5h16v14H4zM8 10l2.5 2L8 14M13 14.5h3",
        _ => "M12 3.5a8.5 8.5 0 1 0 0 17 8.5 8.5 0 0 0 0-17zM12 11v5M12 7.8v.2",
    };
    Safe(format!(r#"<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d="{path}"/></svg>"#))
}
