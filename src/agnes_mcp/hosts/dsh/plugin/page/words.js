import { language, onLanguageChange, React } from "./dsh.js";

const WORDS = {
  en: {
    title: "Agnes Image",
    generate_image: "Image",
    redo_images: "Redo",
    get_images: "Collect images",
    export_image: "Export",
    unavailable: "Agnes Image is not available",
    retry: "Try again",
    correct: "Put it back in the box",
  },
  zh: {
    title: "Agnes 生图",
    generate_image: "生图",
    redo_images: "重做",
    get_images: "获取图片",
    export_image: "导出",
    unavailable: "Agnes 生图暂时无法使用",
    retry: "重试",
    correct: "放回输入框",
  },
};

export const words = () => WORDS[language().startsWith("zh") ? "zh" : "en"];
export const useWords = () => React.useSyncExternalStore(onLanguageChange, words);
